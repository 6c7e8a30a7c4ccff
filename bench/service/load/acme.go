package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"log"
	"slices"
	"time"
)

// Shorter than any Retry-After, so that the rate is the CA's and not a measure of sleep.
const pollInterval = 20 * time.Millisecond

type acmePlan struct {
	HTTP, DNS      string // where to serve challenges
	KeyID, HMACKey string // an external account binding, if the CA wants one
}

type object = map[string]any

// A resource has the fields that we read of orders, authorizations and challenges.
type resource struct {
	Status, Type, URL, Token, Finalize, Certificate string
	Authorizations                                  []string
	Challenges                                      []resource
}

type account struct {
	server                 *connection
	directory              struct{ NewNonce, NewAccount, NewOrder string }
	key                    *ecdsa.PrivateKey
	jwk                    object
	thumbprint, kid, nonce string
	location               string // of the last answer
}

var b64 = base64.RawURLEncoding.EncodeToString

func register(p *plan) *account {
	a := &account{server: dial(p), key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	point := must(a.key.PublicKey.Bytes())
	a.jwk = object{"crv": "P-256", "kty": "EC", "x": b64(point[1:33]), "y": b64(point[33:])}
	digest := sha256.Sum256(must(json.Marshal(a.jwk)))
	a.thumbprint = b64(digest[:])

	_, directory := a.server.send("GET", p.URL, "", nil)
	check(json.Unmarshal(directory, &a.directory))
	headers, _ := a.server.send("HEAD", a.directory.NewNonce, "", nil)
	a.nonce = headers.Get("Replay-Nonce")
	wanted := object{"termsOfServiceAgreed": true}
	if p.Acme.KeyID != "" {
		header := object{"alg": "HS256", "kid": p.Acme.KeyID, "url": a.directory.NewAccount}
		wanted["externalAccountBinding"] = jws(header, a.jwk, func(message []byte) []byte {
			mac := hmac.New(sha256.New, must(base64.RawURLEncoding.DecodeString(p.Acme.HMACKey)))
			mac.Write(message)
			return mac.Sum(nil)
		})
	}
	a.post(a.directory.NewAccount, wanted)
	a.kid = a.location
	return a
}

// order goes from a CSR to its chain, proving the name with http-01.
func (a *account) order(items [][]byte) []byte {
	var text string
	check(json.Unmarshal(items[0], &text))
	csr, _ := pem.Decode([]byte(text))
	name := must(x509.ParseCertificateRequest(csr.Bytes)).DNSNames[0]

	order := a.ask(a.directory.NewOrder, object{"identifiers": []object{{"type": "dns", "value": name}}})
	orderURL, authorizationURL := a.location, order.Authorizations[0]
	authorization := a.ask(authorizationURL, nil)
	if authorization.Status != "pending" {
		log.Fatalf("the authorization of %s is %s before any proof", name, authorization.Status)
	}
	isHTTP := func(each resource) bool { return each.Type == "http-01" }
	challenge := authorization.Challenges[slices.IndexFunc(authorization.Challenges, isHTTP)]
	proofs.Store(challenge.Token, challenge.Token+"."+a.thumbprint)
	a.untilValid(a.ask(challenge.URL, object{}), authorizationURL)
	if _, unfetched := proofs.Load(challenge.Token); unfetched {
		log.Fatalf("%s is valid, but its proof was never fetched", name)
	}
	order = a.untilValid(a.ask(order.Finalize, object{"csr": b64(csr.Bytes)}), orderURL)
	return a.post(order.Certificate, nil)
}

func (a *account) untilValid(latest resource, url string) resource {
	for began := time.Now(); latest.Status != "valid"; latest = a.ask(url, nil) {
		if latest.Status == "invalid" || time.Since(began) > patience {
			log.Fatalf("%s is %s: %s", url, latest.Status, a.post(url, nil))
		}
		time.Sleep(pollInterval)
	}
	return latest
}

func (a *account) ask(url string, payload object) (found resource) {
	check(json.Unmarshal(a.post(url, payload), &found))
	return found
}

func (a *account) post(url string, payload object) []byte {
	header := object{"alg": "ES256", "url": url, "nonce": a.nonce}
	if a.kid == "" {
		header["jwk"] = a.jwk
	} else {
		header["kid"] = a.kid
	}
	body := must(json.Marshal(jws(header, payload, a.sign)))
	headers, answer := a.server.send("POST", url, "Content-Type: application/jose+json\r\n", body)
	a.nonce, a.location = headers.Get("Replay-Nonce"), headers.Get("Location")
	return answer
}

func (a *account) sign(message []byte) []byte {
	digest := sha256.Sum256(message)
	r, s, err := ecdsa.Sign(rand.Reader, a.key, digest[:])
	check(err)
	return append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)
}

func jws(header, payload object, sign func([]byte) []byte) object {
	protected, content := b64(must(json.Marshal(header))), ""
	if payload != nil {
		content = b64(must(json.Marshal(payload)))
	}
	signature := b64(sign([]byte(protected + "." + content)))
	return object{"protected": protected, "payload": content, "signature": signature}
}

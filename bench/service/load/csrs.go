package main

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/mldsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"runtime"
	"sync"
)

type csrPlan struct {
	Algorithm string
	Name      string // a format that takes the line's number
	Count     int
}

var keyMakers = map[string]func() crypto.Signer{
	"P-256":     func() crypto.Signer { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) },
	"ML-DSA-44": func() crypto.Signer { return must(mldsa.GenerateKey(mldsa.MLDSA44())) },
}

// makeCSRs writes PEM as JSON strings. Each has a key and a name of its own.
func makeCSRs(p *csrPlan, path string) {
	lines := make([][]byte, p.Count)
	var makers sync.WaitGroup
	for offset := range runtime.NumCPU() {
		makers.Go(func() {
			for i := offset; i < p.Count; i += runtime.NumCPU() {
				name := fmt.Sprintf(p.Name, i)
				wanted := x509.CertificateRequest{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}}
				der := must(x509.CreateCertificateRequest(rand.Reader, &wanted, keyMakers[p.Algorithm]()))
				text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
				lines[i] = must(json.Marshal(string(text)))
			}
		})
	}
	makers.Wait()
	check(os.WriteFile(path, bytes.Join(lines, []byte("\n")), 0o644))
}

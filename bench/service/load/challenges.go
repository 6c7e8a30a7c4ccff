package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"path"
	"sync"
)

// Key authorizations by token. Each is served once.
var proofs sync.Map

// serveChallenges answers http-01, and is the DNS server that leads every name to it.
func serveChallenges(p *acmePlan) {
	web := must(net.Listen("tcp", p.HTTP))
	go http.Serve(web, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proof, found := proofs.LoadAndDelete(path.Base(r.URL.Path)); found {
			io.WriteString(w, proof.(string))
		} else {
			http.NotFound(w, r)
		}
	}))
	dns := must(net.ListenPacket("udp", p.DNS))
	go func() {
		query := make([]byte, 1500)
		for {
			size, asker, err := dns.ReadFrom(query)
			check(err)
			if reply := resolve(query[:size]); reply != nil {
				must(dns.WriteTo(reply, asker))
			}
		}
	}()
}

// resolve gives every name the A record 127.0.0.1, and no other. RFC 1035, 4.1.
func resolve(query []byte) []byte {
	const header, typeAndClass, typeA = 12, 4, "\x00\x01"
	if len(query) <= header {
		return nil
	}
	end := header + bytes.IndexByte(query[header:], 0) + 1 + typeAndClass
	if end > len(query) {
		return nil
	}
	reply := append([]byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[header:end]...)
	if string(query[end-typeAndClass:end-2]) == typeA {
		reply[7] = 1 // one answer, whose name points at the question's
		reply = append(reply, 0xc0, header, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1)
	}
	return reply
}

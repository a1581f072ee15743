// Package workload is the program in the image that test pods run.
//
// This file is also compiled on its own for the nodes' platform, so it imports the standard library only.
package workload

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// Main runs the subcommand in the process's arguments, and exits.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{"serve"}
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	readyAfter := flags.Duration("ready-after", 0, "time from the start to the first ready answer")
	linger := flags.Duration("linger", 0, "time to go on serving after SIGTERM")
	cert := flags.String("cert", "/tls/tls.crt", "the webhook's certificate, unless TLS_CERT holds it")
	key := flags.String("key", "/tls/tls.key", "the webhook's key, unless TLS_KEY holds it")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	failed := make(chan error, 2)
	switch args[0] {
	case "pause":
	case "webhook":
		pair, err := keyPair(*cert, *key)
		if err != nil {
			return err
		}
		webhook := server(":8443", http.HandlerFunc(admit))
		webhook.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		go func() { failed <- webhook.ListenAndServeTLS("", "") }()
		fallthrough
	case "serve":
		go func() { failed <- server(":8080", site(time.Now().Add(*readyAfter))).ListenAndServe() }()
	default:
		return errors.New("usage: serve|pause|webhook [flags]")
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// kube-proxy keeps sending requests until it hears that the pod is leaving.
		time.Sleep(*linger)
		return nil
	}
}

func server(address string, handler http.Handler) *http.Server {
	return &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}
}

func keyPair(certFile, keyFile string) (tls.Certificate, error) {
	if cert := os.Getenv("TLS_CERT"); cert != "" {
		return tls.X509KeyPair([]byte(cert), []byte(os.Getenv("TLS_KEY")))
	}
	return tls.LoadX509KeyPair(certFile, keyFile)
}

func site(readyAt time.Time) http.Handler {
	var unready atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		name, _ := os.Hostname()
		_, _ = fmt.Fprintln(w, name)
	})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if unready.Load() || time.Now().Before(readyAt) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("POST /unready", func(http.ResponseWriter, *http.Request) { unready.Store(true) })
	mux.HandleFunc("POST /ready", func(http.ResponseWriter, *http.Request) { unready.Store(false) })
	mux.HandleFunc("PUT /data", storeRecord)
	mux.HandleFunc("GET /data", readRecord)
	mux.HandleFunc("GET /lookup/{name}", lookUp)
	return mux
}

// recordFile is on whatever volume the pod mounts at /data.
const recordFile = "/data/record"

func storeRecord(w http.ResponseWriter, r *http.Request) {
	record, err := io.ReadAll(r.Body)
	if err == nil {
		err = os.WriteFile(recordFile, record, 0o600)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func readRecord(w http.ResponseWriter, _ *http.Request) {
	record, err := os.ReadFile(recordFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(record)
}

func lookUp(w http.ResponseWriter, r *http.Request) {
	addresses, err := net.DefaultResolver.LookupHost(r.Context(), r.PathValue("name"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	_, _ = fmt.Fprintln(w, addresses)
}

type admissionReview struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Request    *admission `json:"request,omitempty"`
	Response   *admission `json:"response,omitempty"`
}

type admission struct {
	UID     string `json:"uid"`
	Allowed bool   `json:"allowed"`
}

func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is not an AdmissionReview", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admission{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

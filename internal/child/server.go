package child

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A Server is a process that answers HTTP on loopback.
type Server struct {
	// URL is where it answers.
	URL     string
	process *Process
}

// FreeAddress returns an address on loopback that nothing listens on now.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs the command that build makes for two free addresses, until readyPath answers on the first.
// Its output goes to a file in dir. It tries again, since somebody else may take an address first.
func Start(
	ctx context.Context, dir, readyPath string, build func(address, spare string) *exec.Cmd,
) (s *Server, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for range 3 {
		if s, err = start(ctx, dir, readyPath, build); err == nil ||
			!strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return s, err
}

func start(ctx context.Context, dir, readyPath string, build func(address, spare string) *exec.Cmd) (*Server, error) {
	var addresses [2]string
	for i := range addresses {
		var err error
		if addresses[i], err = FreeAddress(); err != nil {
			return nil, err
		}
	}
	command := build(addresses[0], addresses[1])
	name := filepath.Base(command.Path)
	process, err := StartProcess(command, filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + addresses[0], process: process}
	if err := AwaitReady(ctx, s.URL+readyPath, process.Ended()); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start %s: %w; its log ends:\n%s", name, err, process.logTail())
	}
	return s, nil
}

// AwaitReady polls an address until it answers 200, or its server has ended.
func AwaitReady(ctx context.Context, url string, ended <-chan struct{}) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 10 * time.Second}
	for {
		if response, err := client.Do(request); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-ended:
			return fmt.Errorf("it ended before %s answered", url)
		case <-ctx.Done():
			return fmt.Errorf("%s didn't answer: %w", url, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop kills the server. It is safe to repeat, and on nil.
func (s *Server) Stop() {
	if s != nil {
		s.process.Kill()
	}
}

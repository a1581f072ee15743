package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// A Process is a program that runs in the background. On Linux it dies with this process.
type Process struct {
	command *exec.Cmd
	log     string
	ended   chan struct{}
}

// StartProcess runs the command in the folder of the log, which takes its output.
func StartProcess(command *exec.Cmd, log string) (*Process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	command.Dir = filepath.Dir(log)
	command.Stdout = output
	command.Stderr = output
	tieToParent(command)

	p := &Process{command: command, log: log, ended: make(chan struct{})}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// The kernel kills the child when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.ended)
	err := p.command.Start()
	started <- err
	if err == nil {
		_ = p.command.Wait() // Crashed reads the state from the command.
	}
}

// Ended is closed once the process is gone.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Kill ends the process and waits for that. It is safe to repeat.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It fails only if the process has ended.
	<-p.ended
}

// Crashed returns nil while the process runs, and afterwards how it ended, with the end of its log.
func (p *Process) Crashed() error {
	select {
	case <-p.ended:
		return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.command.Path), p.command.ProcessState, p.logTail())
	default:
		return nil
	}
}

func (p *Process) logTail() string {
	log, _ := os.ReadFile(p.log) // Without the log, the error still says how the process ended.
	return Tail(string(log))
}

package differential

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shakedown-k8s/shakedown/fixtures/random"
	"github.com/shakedown-k8s/shakedown/kind/tools"
)

// sealedVariable marks the copy of the test that runs in its own network.
const sealedVariable = "SHAKEDOWN_DIFFERENTIAL_SEALED"

// Karpenter and Cluster API listen on every address. So where one of them rolls, the test runs again in a network
// namespace that has only a loopback interface.
func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	switch {
	case upgraders[chosenFamily()] == nil:
		os.Exit(m.Run())
	case os.Getenv(sealedVariable) == "":
		err = runSealed(context.Background())
	default:
		if err = raiseLoopback(); err == nil {
			os.Exit(m.Run())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the test in a network of its own:", err)
		os.Exit(1)
	}
}

func runSealed(ctx context.Context) error {
	// Nothing can be fetched from in there.
	for _, name := range []string{"etcd", "kwok", "kube-apiserver", string(chosenFamily())} {
		if _, err := tools.Path(ctx, name); err != nil {
			return err
		}
	}
	crds := tools.ClusterAPICRDs
	if chosenFamily() == random.Karpenter {
		crds = tools.KarpenterCRDs
	}
	if _, err := crds(ctx); err != nil {
		return err
	}
	command := exec.Command("/proc/self/exe", os.Args[1:]...)
	command.Env = append(os.Environ(), sealedVariable+"=1")
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	// A user namespace lets an ordinary user make the other.
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	return command.Run()
}

// raiseLoopback brings up the one interface of a new network namespace. It refuses a network that is in use.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, other := range interfaces {
		if other.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is up, so this is not a new network namespace", other.Name)
		}
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}

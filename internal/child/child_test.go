package child

import (
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFailureNamesTheCommandAndItsComplaint(t *testing.T) {
	g := NewWithT(t)
	output, err := Program("sh").Run(t.Context(), "-c", "echo so far; echo no room >&2; exit 3")
	g.Expect(output).To(Equal("so far\n"))
	g.Expect(err).To(MatchError("sh -c 'echo so far; echo no room >&2; exit 3': exit status 3: no room"))
}

func TestACrashComesWithTheLog(t *testing.T) {
	g := NewWithT(t)
	process, err := StartProcess(exec.Command("sh", "-c", "echo bad flag; exit 1"), filepath.Join(t.TempDir(), "log"))
	g.Expect(err).NotTo(HaveOccurred())
	<-process.Ended()
	g.Expect(process.Crashed()).To(MatchError("sh ended (exit status 1):\nbad flag"))
}

func TestKillWaitsAndCanBeRepeated(t *testing.T) {
	g := NewWithT(t)
	process, err := StartProcess(exec.Command("sleep", "600"), filepath.Join(t.TempDir(), "log"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(process.Crashed()).To(Succeed())
	process.Kill()
	g.Expect(process.Ended()).To(BeClosed())
	process.Kill()
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/internal/marks"
	"github.com/shakedown-k8s/shakedown/kind/controlplane"
)

// existing is a real control plane, with a bystander's pods on each worker.
type existing struct {
	*controlplane.Cluster
	context string
	// kept are the namespaces that a test has made for good.
	kept map[string]bool
}

func TestOnAnExistingCluster(t *testing.T) {
	c := existing{Cluster: controlplane.StartForTest(t, controlplane.Options{Small: true}), kept: map[string]bool{}}
	cluster := fixtures.Kubeadm(3, 3)
	cluster.AddDeployment("shop", "bystander", []string{"worker-1", "worker-2", "worker-3"})
	var objects []runtime.Object
	for _, object := range cluster.Objects {
		objects = append(objects, object)
	}
	must(t, c.Load(t.Context(), objects...))
	must(t, c.Settle(t.Context()))
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	must(t, err)
	c.context = kubeconfig.CurrentContext

	for _, test := range []struct {
		name string
		run  func(*testing.T, user)
	}{
		{"safe scenarios pass and the rest are skipped", c.passes},
		{"nothing run is no pass", c.nothingRuns},
		{"without the fault", c.withoutFault},
		{"Ctrl-C", c.interrupted},
		{"kill -9", c.killed},
		{"further Ctrl-Cs", c.furtherInterrupts},
		{"a lost journal", c.aLostJournal},
		{"init and a dry run", c.initAndDryRun},
		{"an outage aborts", c.anOutageAborts},
		{"the examples", c.examplesRun},
		{"a chart", c.aChartFailsAndThenPasses},
		{"a chart's objects are marked", c.aChartIsMarked},
		{"a dry run's warnings", c.dryRunWarns},
		{"a node goes in the middle of a roll", c.aNodeGoes},
		{"hangs are downtime", c.hangsAreDowntime},
		{"your own alert", c.yourOwnAlert},
		{"observe with a namespace's rights", c.observeWithFewRights},
		{"the least rights", c.leastRights},
	} {
		t.Run(test.name, func(t *testing.T) {
			before := c.state(t)
			test.run(t, newUser(t, "KUBECONFIG="+c.Kubeconfig, "NODE_NAME=worker-3"))
			if after := c.state(t); after != before {
				t.Errorf("the cluster was\n%s\nand is\n%s", before, after)
			}
		})
	}
}

// state is what a run must leave as it was.
func (c existing) state(t *testing.T) (state string) {
	core := c.Client.CoreV1()
	cordoned, err := core.Nodes().List(t.Context(), metav1.ListOptions{FieldSelector: "spec.unschedulable=true"})
	must(t, err)
	for _, node := range cordoned.Items {
		state += "cordoned:" + node.Name + " "
	}
	namespaces, err := core.Namespaces().List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, namespace := range namespaces.Items {
		if !c.kept[namespace.Name] {
			state += namespace.Name + " "
		}
	}
	marked, err := core.Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: marks.CordonedBy})
	must(t, err)
	leases, err := c.Client.CoordinationV1().Leases("default").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets("").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	state += fmt.Sprintf("marks:%d leases:%d budgets:%d ", len(marked.Items), len(leases.Items), len(budgets.Items))
	pods, err := core.Pods("shop").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, pod := range pods.Items {
		state += pod.Name + "@" + pod.Spec.NodeName + " "
	}
	return state
}

func (c existing) args(args ...string) []string {
	return append([]string{"run", "--context", c.context, "--confirm", c.context, "--seed", "1"}, args...)
}

func (c existing) passes(t *testing.T, u user) {
	out := u.run(t, 0, c.args("-l", "crd || cordon || budget && drain && !race && !alerts && !chaos-mesh")...)
	wantText(t, out, "Sparing worker-3", "PASSED stuck-drain", "PASSED pruned-config", "SKIPPED cordoned-promotion", "it needs a kind cluster")
	if strings.Contains(out, "drain worker-3") {
		t.Errorf("the runner's own node was drained:\n%s", out)
	}
	wantText(t, u.run(t, 0, "judge", "artifacts/timeline.json"), "2 passed, 0 failed")
	wantText(t, u.run(t, 2, c.args("pruned-config", "cordoned-promotion")...), "PASSED pruned-config", "asked for by name")
}

func (c existing) nothingRuns(t *testing.T, u user) {
	wantText(t, u.run(t, 2, c.args("stuck-drain", "--spare", "worker-2")...), "SKIPPED stuck-drain", "it needs 2 workers")
	wantText(t, u.run(t, 2, c.args("stuck-drain", "--spare", "wroker-2")...), "wroker-2", "not found")
}

func (c existing) withoutFault(t *testing.T, u user) {
	wantText(t, u.run(t, 3, c.args("stuck-drain", "--without-fault")...), "INCONCLUSIVE stuck-drain", "replay: chaos run stuck-drain --seed 1")
	_, err := os.Stat(filepath.Join(u.dir, "artifacts", "stuck-drain-seed1", "snapshot.json"))
	must(t, err)
}

// startStuck returns once a drain hangs. Without the recovery it stays so for minutes.
func (c existing) startStuck(t *testing.T, u user) *running {
	cmd := u.startUntil(t, "confirmed after", c.args("stuck-drain", "--without-recovery")...)
	wantText(t, c.state(t), "cordoned:", "shakedown-stuck-drain")
	return cmd
}

func (c existing) interrupted(t *testing.T, u user) {
	cmd := c.startStuck(t, u)
	ours, err := c.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: marks.Workload})
	must(t, err)
	bounded := And(HaveField("Resources.Requests", HaveLen(2)), HaveField("Resources.Limits", HaveLen(2)))
	NewWithT(t).Expect(ours.Items).To(HaveEach(HaveField("Spec.Containers", HaveEach(bounded))))

	must(t, cmd.Process.Signal(os.Interrupt))
	cmd.wantExit(t, 3)
	wantText(t, u.run(t, 0, "heal"), "Nothing to heal")
}

func (c existing) killed(t *testing.T, u user) {
	cmd := c.startStuck(t, u)
	wantText(t, u.run(t, 2, "heal"), "still alive")
	must(t, cmd.Process.Kill())
	_ = cmd.Wait() // It reports the kill.
	wantText(t, u.run(t, 2, c.args("stuck-drain")...), "chaos heal")

	// The journal knows the way to the cluster, so the heal needs neither the environment nor the folder of the run.
	healer := newUser(t, "XDG_STATE_HOME="+filepath.Join(u.dir, ".local", "state"))
	c.StopAPIServer()
	wantText(t, healer.run(t, 2, "heal", "--timeout", "2s"), "not healed: drain worker-")
	var out strings.Builder
	heal := healer.command(t, "heal")
	heal.Stdout, heal.Stderr = &out, &out
	must(t, heal.Start())
	must(t, c.RestartAPIServer(t.Context()))
	if err := heal.Wait(); err != nil {
		t.Errorf("heal: %v\n%s", err, &out)
	}
	wantText(t, out.String(), "undone: drain worker-", "undone: create namespaces/")
	wantText(t, healer.run(t, 0, "heal"), "Nothing to heal")
}

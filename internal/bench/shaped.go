//go:build unix

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
)

// nodeCPU is what a fixture's node offers, in millicores.
const nodeCPU = 4000

// layout writes a cluster of some shape, one workload at a time.
type layout struct {
	shape
	out     *json.Encoder
	random  *rand.Rand
	cluster *fixtures.Cluster
	// used is the CPU that is requested on each worker; next is the worker that gets the next pod.
	used []int
	next int
}

// writeShape prints a cluster as a stream of JSON objects. The same arguments give the same bytes.
func writeShape(w io.Writer, s shape, nodes, podsPerNode int) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	l := &layout{
		shape:   s,
		out:     json.NewEncoder(buffered),
		random:  rand.New(rand.NewPCG(2, uint64(nodes))),
		cluster: fixtures.New("v1.34.3"),
		used:    make([]int, nodes),
	}
	for i := range nodes {
		l.cluster.AddNode(workerName(i)).Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", i%3)
	}
	average := s.fill * nodeCPU / float64(podsPerNode)
	for i, left := 1, int(s.fill*nodeCPU)*nodes; left > 0; i++ {
		cpu := max(int(average*weighted(l.random, []float64{0.2, 0.5, 1, 1.5, 3.1}, 2, 2, 2, 1, 1)), 1)
		left -= cpu * l.addWorkload(i, cpu)
		if err := l.flush(); err != nil {
			return err
		}
	}
	for i := 0; s.queued && i < nodes; i++ {
		l.addOneOff("Job", "queue", fmt.Sprint("queued-", i), "", nodeCPU*3/4+i%500)
	}
	return cmp.Or(l.flush(), buffered.Flush())
}

func workerName(i int) string { return fmt.Sprintf("worker-%05d", i) }

func (l *layout) flush() error {
	for _, object := range l.cluster.Objects {
		if err := l.out.Encode(object); err != nil {
			return err
		}
	}
	l.cluster = fixtures.New("v1.34.3")
	return nil
}

// addWorkload returns how many pods it has added.
func (l *layout) addWorkload(i, cpu int) int {
	namespace := fmt.Sprint("team-", i%max(len(l.used)/10, 1))
	name := fmt.Sprint("app-", i)
	if l.oneOffs != "" && i%10 != 0 {
		nodes := l.place(1, cpu)
		for _, node := range nodes {
			l.addOneOff(l.oneOffs, namespace, name, node, cpu)
		}
		return len(nodes)
	}
	size := weighted(l.random, [][2]int{{2, 3}, {4, 10}, {11, 40}, {41, 120}}, 45, 30, 8, 1)
	nodes := l.place(min(size[0]+l.random.IntN(size[1]-size[0]+1), len(l.used)/4), cpu)
	changes := []fixtures.Change{requests(cpu)}
	if l.rules != nil && i%l.ruledEvery == 0 {
		changes = append(changes, l.rules)
	}
	l.cluster.AddDeployment(namespace, name, nodes, changes...)
	if i%l.guardedEvery == 0 {
		l.cluster.MaxUnavailable(namespace, name, "1")
	}
	return len(nodes)
}

func requests(cpu int) fixtures.Change {
	return fixtures.Requests(fmt.Sprint(cpu, "m"), fmt.Sprint(2*cpu, "Mi"))
}

// place takes the workers in turn, which spreads a workload over hosts and zones. It passes over those that are full.
func (l *layout) place(pods, cpu int) []string {
	var nodes []string
	for tried := 0; tried < len(l.used) && len(nodes) < pods; tried++ {
		if l.used[l.next]+cpu <= nodeCPU*97/100 {
			l.used[l.next] += cpu
			nodes = append(nodes, workerName(l.next))
		}
		l.next = (l.next + 1) % len(l.used)
	}
	return nodes
}

func (l *layout) addOneOff(kind, namespace, name, node string, cpu int) {
	template := fixtures.Template(name, requests(cpu))
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	template.Spec.Tolerations = []corev1.Toleration{{Key: name, Operator: corev1.TolerationOpExists}}
	var owner fixtures.Object
	if kind == "Job" {
		owner = &batchv1.Job{
			TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       batchv1.JobSpec{Template: template},
			Status:     batchv1.JobStatus{Active: 1},
		}
		l.cluster.Add(owner)
	}
	l.cluster.AddPod(namespace, name, node, template, owner)
}

// writeContainers prints a few pods that are within the limit on an object's size, and as costly to decode as can be.
// They differ, so that they share no memory.
func writeContainers(w io.Writer) error {
	const pods, containers = 10, 240_000
	list := strings.Repeat("{},", containers-1)
	for i := range pods {
		const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"a","name":"p%d"},"spec":{"containers":[%s{"name":"c%[1]d"}]}}` + "\n"
		if _, err := fmt.Fprintf(w, pod, i, list); err != nil {
			return err
		}
	}
	return nil
}

//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	churnNodes = 50
	// The memory after firstPods have come and gone is compared with that after allPods.
	firstPods, allPods = 1000, 4000
	// Each pod has so much text that the checks keep and no other pod shares, so that keeping them all would show.
	podBytes = 20_000
	// churnPause sets the pace, so that many looks at the cluster fall into the churn.
	churnPause = 20 * time.Millisecond
)

// followers are the commands that keep a cluster in memory for as long as they run.
var followers = [][]string{
	{"serve", "--interval=2s", "--listen=127.0.0.1:0"},
	{"watch", "--interval=2s", "--to=1.35", "--stall-timeout=0"},
}

// churnRows measures the followers while pods come and go.
func (b *bench) churnRows(ctx context.Context) (rows []row, err error) {
	err = b.withCluster(ctx, churnNodes, func(kubeconfig string) (err error) {
		rows, err = b.churnOn(ctx, kubeconfig)
		return err
	})
	return rows, err
}

func (b *bench) churnOn(ctx context.Context, kubeconfig string) ([]row, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var running []*exec.Cmd
	defer func() {
		for _, follower := range running {
			_ = follower.Process.Kill() // One that has ended by itself has been reported.
			_ = follower.Wait()
		}
	}()
	for _, args := range followers {
		follower := exec.CommandContext(ctx, b.preflight, args...)
		follower.Env = append(defaultCollector(), "KUBECONFIG="+kubeconfig)
		if err := follower.Start(); err != nil {
			return nil, err
		}
		running = append(running, follower)
	}
	if err := churn(ctx, client, 0, firstPods); err != nil {
		return nil, err
	}
	before, beforeErr := residentSizes(ctx, running)
	churnErr := churn(ctx, client, firstPods, allPods)
	after, afterErr := residentSizes(ctx, running)
	if err := errors.Join(beforeErr, churnErr, afterErr); err != nil {
		return nil, err
	}
	var rows []row
	for i, args := range followers {
		rows = append(rows, row{
			work:     fmt.Sprintf("`%s` after %d pods have come and gone, against %d", args[0], allPods, firstPods),
			baseline: before[i],
			ours:     after[i],
			target:   "1.2 times the memory",
			met:      5*after[i].Bytes <= 6*before[i].Bytes,
		})
	}
	return rows, nil
}

// churn creates the pods of some numbers, and deletes each a while later.
func churn(ctx context.Context, client kubernetes.Interface, from, to int) error {
	const alive = 100
	pods := client.CoreV1().Pods(metav1.NamespaceDefault)
	name := func(i int) string { return fmt.Sprint("churn-", i) }
	for i := from; i < to; i++ {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name(i)}}
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: strings.Repeat("x", podBytes) + name(i)}}
		if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return err
		}
		if i >= alive {
			if err := pods.Delete(ctx, name(i-alive), metav1.DeleteOptions{}); err != nil {
				return err
			}
		}
		time.Sleep(churnPause)
	}
	return nil
}

func residentSizes(ctx context.Context, running []*exec.Cmd) ([]cost, error) {
	var sizes []cost
	for _, command := range running {
		ps := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(command.Process.Pid))
		ps.Stderr = os.Stderr
		out, err := ps.Output()
		if err != nil {
			return nil, fmt.Errorf("measure %s: %w", command, err)
		}
		kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
		if err != nil || kibibytes == 0 {
			return nil, fmt.Errorf("%s has ended", command)
		}
		sizes = append(sizes, cost{Bytes: kibibytes << 10})
	}
	return sizes, nil
}

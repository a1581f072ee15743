package suites

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/report"
	"github.com/shakedown-k8s/shakedown/internal/sonobuoy"
)

// RunAsPlugin is Run from inside the cluster, under the Sonobuoy that is in namespace. Its report tells the verdicts,
// so it returns an error only where the report might not.
func RunAsPlugin(ctx context.Context, plugin *sonobuoy.Plugin, namespace string, options Options) error {
	options.Existing = &chaos.Target{InCluster: true}
	options.Artifacts, options.JournalDir = plugin.Dir, filepath.Join(plugin.Dir, "journal")
	c, err := chaos.Connect(ctx, *options.Existing)
	if err != nil {
		return err
	}
	if options.Spare, err = sonobuoyNodes(ctx, c, namespace); err != nil {
		return err
	}
	status := sonobuoy.Progress{Message: "starting", Total: len(options.turns())}
	plugin.Report(ctx, status)
	options.Finished = func(record chaos.Record) {
		result := chaos.Judge(record)
		status.Message = report.Headline(record, result)
		switch result.Verdict {
		case chaos.Passed:
			status.Passed++
		case chaos.Skipped:
			status.Total--
		default:
			status.Failures = append(status.Failures, record.Scenario)
		}
		plugin.Report(ctx, status)
	}
	_, err = Run(ctx, options)
	return err
}

// sonobuoyNodes names the nodes of the aggregator and of every plugin: they are bare pods, which nothing would replace.
func sonobuoyNodes(ctx context.Context, c *chaos.Cluster, namespace string) ([]string, error) {
	if namespace == "" {
		return nil, errors.New("the plugin's definition doesn't give its namespace: " +
			"use the one that `chaos gen sonobuoy` prints")
	}
	pods, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("find the aggregator: %w", err)
	}
	var nodes []string
	var found bool
	for _, pod := range pods.Items {
		// A plugin that is on every node stays there through a drain.
		if owner := metav1.GetControllerOf(&pod); pod.Spec.NodeName != "" && (owner == nil || owner.Kind != "DaemonSet") {
			nodes = append(nodes, pod.Spec.NodeName)
			found = found || pod.Labels["sonobuoy-component"] == "aggregator"
		}
	}
	if !found {
		return nil, fmt.Errorf("no aggregator runs in namespace %s, so its node can't be spared", namespace)
	}
	return nodes, nil
}

package admission

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// extent is how much of a field we know.
type extent uint8

const (
	inherited extent = iota // As much as of its nearest parent that is whole or dropped.
	whole                   // Its value is the real one, unless a field within it is dropped.
	partly                  // We know whether it is set, and some of the fields within it.
	dropped
)

// fields gives the extent of an object's fields, by their dotted paths. A list adds nothing to a path.
type fields struct {
	extents map[string]extent
	// mixed holds the paths beneath which the extents differ.
	mixed map[string]bool
}

func newFields(kept, except []string) fields {
	f := fields{extents: map[string]extent{}, mixed: map[string]bool{}}
	for _, path := range kept {
		f.extents[path] = whole
		for _, parent := range parents(path) {
			f.extents[parent] = partly
			f.mixed[parent] = true
		}
	}
	for _, path := range except {
		f.extents[path] = dropped
		for _, parent := range parents(path) {
			f.mixed[parent] = true
		}
	}
	return f
}

func parents(path string) []string {
	var all []string
	for i, r := range path {
		if r == '.' {
			all = append(all, path[:i])
		}
	}
	return all
}

func within(parent string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = parent + "." + name
	}
	return paths
}

// What a snapshot keeps, or what we can foresee, of the objects that a policy reads.
var (
	namespaceFields = newFields([]string{"metadata.name", "metadata.labels"}, nil)
	evictionFields  = newFields([]string{"apiVersion", "kind", "metadata"}, nil)
	newPodFields    = podFields("metadata.deletionTimestamp")
	oldPodFields    = podFields("metadata.name", "metadata.finalizers")
)

// podFields mirrors the trimming of pods in package views; a test holds the two together.
func podFields(more ...string) fields {
	kept := slices.Concat(
		more,
		[]string{"apiVersion", "kind"},
		within("metadata", "namespace", "labels", "ownerReferences"),
		within("spec",
			"restartPolicy", "terminationGracePeriodSeconds", "activeDeadlineSeconds", "nodeSelector", "nodeName",
			"serviceAccountName", "automountServiceAccountToken", "hostNetwork", "hostPID", "hostIPC", "hostUsers",
			"shareProcessNamespace", "securityContext", "os", "affinity", "schedulerName", "tolerations",
			"priorityClassName", "priority", "preemptionPolicy", "runtimeClassName", "overhead",
			"topologySpreadConstraints", "resourceClaims", "resources"),
		within("spec.volumes", "name", "persistentVolumeClaim", "emptyDir", "hostPath",
			"csi.driver", "flexVolume.driver", "ephemeral.volumeClaimTemplate.spec"),
	)
	// Of every other kind of volume we know that it is there, and nothing within it.
	for member := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if path := "spec.volumes." + name; !slices.Contains(kept, path) {
			kept = append(kept, path+".")
		}
	}
	// A new pod has no ephemeral containers, and policies often look for them.
	if !slices.Contains(more, "metadata.name") {
		kept = append(kept, "spec.ephemeralContainers")
	}

	const credentials = "securityContext.windowsOptions.gmsaCredentialSpec"
	except := within("spec", credentials)
	for _, list := range []string{"spec.containers", "spec.initContainers"} {
		kept = append(kept, within(list, "name", "image", "imagePullPolicy", "ports", "resources", "restartPolicy",
			"securityContext", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle")...)
		except = append(except, list+"."+credentials)
		actions := within(list, "livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")
		for _, action := range actions {
			except = append(except, within(action, "exec.command", "httpGet.path", "httpGet.httpHeaders")...)
		}
	}
	return newFields(kept, except)
}

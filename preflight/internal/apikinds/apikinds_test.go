package apikinds

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestMistake(t *testing.T) {
	for typed, want := range map[string]string{
		"apps/v1 Deploymnet":            "it has Deployment in the group apps",
		"apps/v1 deployment":            "it has Deployment",
		"apps/v1 Deployments":           "it has Deployment",
		"v1 Deployment":                 "in the group apps",
		"app/v1 Deployment":             "in the group apps",
		"extensions/v1beta1 Deployment": "in the group apps",
		"core/v1 Pod":                   "it has Pod in v1",
		"networking.k8s.io/v1 Ingres":   "it has Ingress",
		"v1 Certificate":                "no kind Certificate in v1",

		"apps/v1 Deployment":                               "",
		"policy/v1beta1 PodSecurityPolicy":                 "",
		"apiextensions.k8s.io/v1 CustomResourceDefinition": "",
		"serving.knative.dev/v1 Service":                   "",
		"storage.k8s.io/v1 SomethingNewer":                 "",
	} {
		apiVersion, kind, _ := strings.Cut(typed, " ")
		got := Mistake(schema.FromAPIVersionAndKind(apiVersion, kind))
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

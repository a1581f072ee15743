package render

import "testing"

func TestCommandIn(t *testing.T) {
	for command, want := range map[string]string{
		"oc adm uncordon node/a":               "oc --context=c adm uncordon node/a",
		"kubectl get x | kubectl replace -f -": "kubectl --context=c get x | kubectl --context=c replace -f -",
		"helm rollback shop":                   "helm --kube-context=c rollback shop",
		"kubectl get 'a | kubectl b' kubectl":  "kubectl --context=c get 'a | kubectl b' kubectl",
		`kubectl get 'a'"'"' | kubectl b'`:     `kubectl --context=c get 'a'"'"' | kubectl b'`,
		"etcdctl member list":                  "etcdctl member list",
	} {
		if got := CommandIn("c", command); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCommandsInProseNameTheContext(t *testing.T) {
	got := inProse("c", "See `preflight watch`, `preflight explain` and `oc adm upgrade`.")
	if got != "See `preflight watch --context=c`, `preflight explain` and `oc --context=c adm upgrade`." {
		t.Error(got)
	}
}

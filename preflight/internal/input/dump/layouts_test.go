package dump

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
)

var kitBundle = files{
	"metadata.yaml": "kubernetesversion: v1.28.12+rke2r1\nbundlecreatedat: \"2025-01-09T15:00:00Z\"\n",
	"bundleGenerationError.log": "Failed to get /api/v1/namespaces/shop/bindings: the server does not allow this method\n" +
		"Failed to get /apis/batch/v1/namespaces/shop/jobs: jobs.batch is forbidden\n",
	"yamls/cluster/v1/namespaces.yaml": list("v1 Namespace", "shop", "longhorn-system", "kube-public"),
	"yamls/cluster/v1/nodes.yaml": "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n  metadata:\n    creationTimestamp: \"null\"\n" +
		"    labels:\n      node-role.kubernetes.io/control-plane: \"null\"\n    name: \"n\"\nkind: List\nmetadata:\n  continue: \"null\"\n",
	"yamls/namespaced/shop/v1/pods.yaml":                              list(pod, "shop/web"),
	"yamls/namespaced/longhorn-system/longhorn.io/v1beta2/nodes.yaml": list("longhorn.io/v1beta2 Node", "longhorn-system/n"),
	"logs/shop/web/app.log":                                           object(pod, "shop/logged"),
	"nodes/n.zip":                                                     "PK\x03\x04 cut",
}

const daemonPod = "namespaces/openshift-machine-config-operator/pods/machine-config-daemon-"

var gathered = files{
	"timestamp": "2025-01-09 14:58:00.1 +0000 UTC m=+0.3\n2025-01-09 16:00:00.5 +0100 CET m=+99.6\n",
	"cluster-scoped-resources/core/nodes/n.yaml":                            object(node, "n"),
	"cluster-scoped-resources/config.openshift.io/clusterversions.yaml":     list("config.openshift.io/v1 ClusterVersion", "version"),
	"namespaces/openshift-machine-api/openshift-machine-api.yaml":           object("v1 Namespace", "openshift-machine-api"),
	"namespaces/openshift-machine-api/core/pods.yaml":                       list(pod, "openshift-machine-api/api"),
	"namespaces/openshift-machine-api/pods/api/api.yaml":                    object(pod, "openshift-machine-api/api"),
	"namespaces/openshift-machine-api/machine.openshift.io/machines/m.yaml": object("machine.openshift.io/v1beta1 Machine", "openshift-machine-api/m"),
	"insights-data/config/clusteroperator/etcd.json":                        "{ cut",
}

var troubleshootBundle = files{
	"version.yaml":                                                   "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n",
	"cluster-info/cluster_version.json":                              `{"info":{"gitVersion":"v1.31.2"}}`,
	"cluster-resources/namespaces.json":                              array("", "shop", "kube-public"),
	"cluster-resources/nodes.json":                                   array("", "n"),
	"cluster-resources/pods/shop.json":                               typedList("v1", "Pod", "shop/web"),
	"cluster-resources/pods/logs/shop/web/app.log":                   object(pod, "shop/logged"),
	"cluster-resources/deployments/shop.json":                        "null",
	"cluster-resources/jobs-errors.json":                             `{"shop":"jobs.batch is forbidden"}`,
	"cluster-resources/custom-resource-definitions.json":             `{"items":` + array("", "nodes.longhorn.io") + `}`,
	"cluster-resources/custom-resources/nodes.longhorn.io/shop.json": array("longhorn.io/v1beta1 Node", "shop/n"),
	"cluster-resources/custom-resources/nodes.longhorn.io/shop.yaml": "- ip: ***HIDDEN***\n",
}

var sonobuoyResults = files{
	"serverversion.json": `{"gitVersion":"v1.21.1"}`,
	"servergroups.json":  `{"groups":[{"name":"policy"},{"name":"batch"},{"name":"longhorn.io"}]}`,
	"meta/query-time.json": `[{"queryobj":"Pods","namespace":"kube-public"},{"queryobj":"PodDisruptionBudgets","namespace":"shop"},
		{"queryobj":"Jobs","namespace":"shop","error":{}},{"queryobj":"nodes"}]`,
	"resources/cluster/Nodes.json":                          array("", "n"),
	"resources/ns/shop/core_v1_pods.json":                   array(pod, "shop/web"),
	"resources/ns/shop/extensions_v1beta1_deployments.json": array("", "shop/web"),
	"plugins/e2e/results/pod.json":                          object(pod, "shop/logged"),
}

var clusterInfoFolder = files{
	"nodes.json":                               typedList("v1", "Node", "n"),
	"kube-system/events.json":                  typedList("v1", "Event"),
	"kube-system/replication-controllers.json": typedList("v1", "ReplicationController"),
	"kube-system/pods.json":                    typedList("v1", "Pod", "kube-system/dns"),
	"kube-system/dns/logs.txt":                 object(pod, "shop/logged"),
}

var layoutCases = []struct {
	name, format, version, time string
	files                       files
	want                        states
}{
	{
		name: "Harvester", format: "support-bundle-kit", version: "v1.28.12+rke2r1", time: "2025-01-09T15:00:00Z", files: kitBundle,
		want: states{nodes: "1", pods: "1", budgets: "0", jobs: "0 forbidden:shop", longhornNodes: "1", vmis: "0"},
	},
	{
		name:  "Harvester without a namespace",
		files: kitBundle.with("yamls/cluster/v1/namespaces.yaml", list("v1 Namespace", "shop", "retail")),
		want:  states{nodes: "1", pods: "1 not-collected:retail", longhornNodes: "1", vmis: "unseen"},
	},
	{
		name:  "Harvester with a damaged file",
		files: kitBundle.with("yamls/namespaced/shop/policy/v1/poddisruptionbudgets.yaml", list(budget, "shop/a", "shop/b")[:260]),
		want:  states{nodes: "1", pods: "1", budgets: "0 unreadable:shop"},
	},
	{
		name: "Harvester without nodes", files: kitBundle.with("yamls/cluster/v1/nodes.yaml", ""),
		want: states{nodes: "0 not-collected:", pods: "1"},
	},
	{
		name: "must-gather", format: "must-gather", time: "2025-01-09T15:00:00Z", files: gathered,
		want: states{nodes: "1", pods: "1 not-collected:", machines: "1", vmis: "unseen"},
	},
	{
		name: "must-gather with a damaged node", files: gathered.with("cluster-scoped-resources/core/nodes/o.yaml", "a: [\n"),
		want: states{nodes: "1 unreadable:", machines: "1"},
	},
	{
		name: "Insights", format: "insights", time: "2025-01-01T00:00:00Z",
		files: files{
			"config/node/n.json": object("", "n"), "config/pod/shop/web.json": object("", "shop/web"), "config/id": "id",
			"config/clusteroperator/etcd.json": object("", "etcd"), "config/pdbs/shop/web.json": object(budget, "shop/web"),
			"cluster-scoped-resources/rbac.authorization.k8s.io/clusterroles/admin.json": object("", "admin"),
		},
		want: states{nodes: "1", pods: "1 not-collected:", budgets: "1 not-collected:"},
	},
	{
		name: "troubleshoot.sh", format: "troubleshoot", version: "v1.31.2", files: troubleshootBundle,
		want: states{nodes: "1", pods: "1", deployments: "0", jobs: "0 forbidden:shop", budgets: "0 not-collected:", longhornNodes: "1", vmis: "0"},
	},
	{
		name: "troubleshoot.sh for one namespace", files: troubleshootBundle.with("cluster-resources/namespaces.json", object("", "shop")),
		want: states{pods: "1 not-collected:"},
	},
	{
		name: "Sonobuoy", format: "sonobuoy", version: "v1.21.1", files: sonobuoyResults,
		want: states{nodes: "1", pods: "1", deployments: "1", budgets: "0", jobs: "0 not-collected:shop", vmis: "0", longhornNodes: "0 not-collected:shop"},
	},
	{
		name: "Sonobuoy with a selector", files: sonobuoyResults.with("meta/config.json", `{"Filters":{"LabelSelector":"app=web"}}`),
		want: states{pods: "1 not-collected:"},
	},
	{
		name: "cluster-info", format: "cluster-info", files: clusterInfoFolder,
		want: states{nodes: "1", pods: "1 not-collected:", budgets: "0 not-collected:", jobs: "0 not-collected:"},
	},
	{
		name:  "cluster-info of all namespaces, with budgets added",
		files: clusterInfoFolder.with("kube-public/pods.json", typedList("v1", "Pod")).with("pdb.yaml", list(budget, "kube-system/dns")),
		want:  states{pods: "1", budgets: "1", deployments: "0 not-collected:kube-system"},
	},
	{
		name: "plain files",
		files: files{
			"nodes": list(node, "n"), "shop/pods.json": list(pod, "shop/web"), "again.txt": list(pod, "shop/web"), "empty.yaml": "",
			"README.md": "kind: of a note\nthat is no YAML", "nodes.txt": "NAME   STATUS\nn   Ready\n", "other.json": `{"a":1}`,
			"._nodes": "\x00\x05\x16\x07", "__MACOSX/shop/pods.json": "\x00",
		},
		want: states{nodes: "1", pods: "1", budgets: "0 not-collected:", jobs: "0 assumed", vmis: "0 assumed"},
	},
}

func TestEachLayoutKnowsWhatItLacksHoweverItIsPacked(t *testing.T) {
	for _, c := range layoutCases {
		t.Run(c.name, func(t *testing.T) {
			s := mustRead(t, from(c.files.folder(t)))
			c.want.verify(t, s)
			at := s.CapturedAt.Format(time.RFC3339)
			if c.format != "" && (!slices.Equal(s.Formats, []string{c.format}) || s.ServerVersion != c.version || at != cmp.Or(c.time, at)) {
				t.Errorf("got %+v", s.Meta)
			}
			want := saveSnapshot(t, s)
			for name, in := range map[string]Input{
				"zip":              from(saveAs(t, "dump", c.files.within("a/b/").zip(t))),
				"zip from Windows": piped(c.files.within(`a\`).zip(t)),
				"tar":              from(saveAs(t, "dump.zip", c.files.within("./").tar(t))),
				"piped tar.gz":     piped(gzipped(t, c.files.within("../").tar(t))),
				"nested":           from(files{"ticket.zip": files{"dump.tgz": gzipped(t, c.files.tar(t))}.zip(t)}.folder(t)),
				"snapshot":         piped(gzipped(t, want)),
			} {
				if got := saveSnapshot(t, mustRead(t, in)); got != want {
					t.Errorf("as %s:\n%s\nwant\n%s", name, got, want)
				}
			}
		})
	}
}

func TestNullStringsKeepALabel(t *testing.T) {
	s := mustRead(t, from(kitBundle.folder(t)))
	if value, ok := views.Nodes.List(s)[0].Labels["node-role.kubernetes.io/control-plane"]; !ok || value != "" {
		t.Errorf("the label is %q, %v", value, ok)
	}
}

func TestMustGatherIsCompleteInItsOwnNamespaces(t *testing.T) {
	s := mustRead(t, from(gathered.folder(t)))
	if !pods.CompleteIn(s, "openshift-machine-api") || pods.CompleteIn(s, "shop") {
		t.Errorf("got %+v", s.Coverage(pods))
	}
}

func TestAlephComesFromTheDaemonsLog(t *testing.T) {
	f := gathered
	for name, log := range map[string]string{
		"a": "T I start build=1\nT I CoreOS aleph version: mtime=2020-01-01 00:00:00 +0000 UTC build=43.81.202001142154.0 imgid=x\n",
		"b": "T I CoreOS aleph version: mtime=2024\nT {\nT    \"osbuild-version\": \"1\",\nT    \"version\": \"415.92.202402201450-0\"\nT }\n",
		"c": "T I nothing\n",
	} {
		self := "machine-config-daemon-" + name
		f = f.with(daemonPod+name+"/"+self+".yaml", object(pod, daemonNamespace+"/"+self, `"spec":{"nodeName":"`+name+`"}`)).
			with(daemonPod+name+"/machine-config-daemon/machine-config-daemon/logs/current.log", log)
	}
	facts := mustRead(t, from(f.folder(t))).Facts
	if len(facts) != 2 || string(facts["aleph/a"]) != `"43.81.202001142154.0"` ||
		string(facts["aleph/b"]) != `"415.92.202402201450-0"` {
		t.Errorf("got %v", facts)
	}
}

func TestClusterInfoStream(t *testing.T) {
	namespace := func(names ...string) string {
		return typedList("v1", "Event") + typedList("v1", "ReplicationController") + typedList("v1", "Pod", names...) +
			"==== START logs for container c of pod a/b ====\n{\n==== END logs for container c of pod a/b ====\n"
	}
	start := typedList("v1", "Node", "n") + namespace("kube-system/dns")
	states{nodes: "1", pods: "1 not-collected:", jobs: "0 not-collected:"}.verify(t, mustRead(t, piped(start+namespace())))
	all := start + namespace("shop/web") + strings.Repeat(namespace(), 2)
	states{pods: "2", budgets: "0 not-collected:"}.verify(t, mustRead(t, piped(all)))
}

func TestDisksComeFromTroubleshootsNodeMetrics(t *testing.T) {
	s := mustRead(t, from(troubleshootBundle.
		with("node-metrics/n.json", `{"node":{"nodeName":"n","fs":{"capacityBytes":100,"usedBytes":60,"availableBytes":35}}}`).
		with("node-metrics/starting.json", `{"node":{"nodeName":"starting"}}`).
		with("node-metrics/cut.json", `{"node":{"nodeName":"cut","fs":{"capacityBytes":100,`).folder(t)))
	want := views.Disk{Size: 100, Used: 60, Available: 35}
	if got, _ := views.DisksOf(s, "n"); got.Root != want || got.Images != want || len(s.Facts) != 1 {
		t.Errorf("got %+v from %v", got, s.Facts)
	}
}

package dump

import (
	"bufio"
	"io"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
)

// supportBundleKit makes the support bundles of Harvester and Longhorn.
var supportBundleKit = layout{
	name: "support-bundle-kit", nullStrings: true,
	marks: func(path []string) bool {
		_, ok := kitPlace(path)
		return ok
	},
	place: kitPlace,
	aside: func(b *bundle, path []string) func(io.Reader) error {
		switch {
		case is(path, "metadata"):
			return b.readKitMetadata
		case is(path, "bundleGenerationError.log"):
			return b.readKitErrors
		}
		return nil
	},
	lacks: func(b *bundle, view *snapshot.View, namespace string) string {
		switch {
		case view.Group == "" && view.Kind == "Secret":
			return "support bundles leave out Secrets"
		case view.Namespaced && namespace == "":
			return "the bundle has no list of namespaces to show that it covers them all"
		case view.Namespaced && !b.folders[namespace]:
			return "the support bundle left out the namespace"
		case !view.Custom && b.emptyLists > b.fullLists: // Early releases write a file for every list.
			return "the support bundle has no file for them"
		}
		return ""
	},
	knowsNamespaces: func(b *bundle) bool { return b.whole[part{resource: namespaceList}] },
	advice: func(view *snapshot.View, namespace string) string {
		if view.Kind == "Secret" {
			return ""
		} else if namespace == "" {
			return "generate a new support bundle"
		}
		return "generate a new support bundle, on Harvester with " + namespace + " in the setting support-bundle-namespaces"
	},
}

// kitPlace reads yamls/cluster/[GROUP/]VERSION/PLURAL.yaml and yamls/namespaced/NS/[GROUP/]VERSION/PLURAL.yaml.
func kitPlace(path []string) (place, bool) {
	var at place
	switch {
	case under(path, "yamls", "cluster"):
		path = path[2:]
	case under(path, "yamls", "namespaced"):
		at.namespace, path = path[2], path[3:]
	default:
		return at, false
	}
	if len(path) == 3 {
		at.group, path = path[0], path[1:]
	}
	if len(path) != 2 || !isVersion(path[0]) {
		return at, false
	}
	at.version, at.resource = path[0], stem(path[1])
	return at, true
}

func (b *bundle) readKitMetadata(r io.Reader) error {
	var metadata struct {
		Version   string `yaml:"kubernetesversion"`
		CreatedAt string `yaml:"bundlecreatedat"`
	}
	err := yaml.NewDecoder(io.LimitReader(r, 1<<20)).Decode(&metadata)
	b.serverVersion = metadata.Version
	b.capturedAt, _ = time.Parse(time.RFC3339, metadata.CreatedAt) // Without it, the newest timestamp serves.
	return err
}

var kitError = regexp.MustCompile(`Failed to (?:get|parse objects received from) /(?:api|apis/([^/\s]+))/[^/\s]+/(?:namespaces/([^/\s]+)/)?([^/\s:?]+)\S*: (.*)`)

func (b *bundle) readKitErrors(r io.Reader) error {
	lines := bufio.NewScanner(r)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		if m := kitError.FindStringSubmatch(lines.Text()); m != nil && !isUnserved(m[4]) {
			b.fail(schema.GroupResource{Group: m[1], Resource: m[3]}, m[2], refused(m[4]))
		}
	}
	return lines.Err()
}

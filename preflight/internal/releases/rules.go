package releases

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/shakedown-k8s/shakedown/preflight/internal/expression"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// Rule is a trap, with the signs by which a cluster shows that it will meet it. Every condition that is given must
// hold. Rules that share an ID are alternatives: each node or object is reported under the first that it meets.
type Rule struct {
	ID        string    `yaml:"id"`
	Platforms Platforms `yaml:"platforms"`
	// Minor is a Kubernetes minor that the upgrade must reach from below: on the node, for a rule about nodes.
	Minor Minor `yaml:"minor"`
	// From and To are the running version and the target, in the platform's own numbers.
	From Range `yaml:"from"`
	To   Range `yaml:"to"`

	// MinManagers is the least size of the control plane. AllCordoned asks that no node takes new pods.
	MinManagers int            `yaml:"minManagers"`
	AllCordoned bool           `yaml:"allCordoned"`
	Node        *NodeMatch     `yaml:"node"`
	Workload    *WorkloadMatch `yaml:"workload"`
	Conditions  `yaml:",inline"`

	// Together makes one finding of all the objects that match.
	Together bool     `yaml:"together"`
	Severity Severity `yaml:"severity"`
	// Message follows the name of the workload, the nodes or the first object, if the rule has one.
	Message string `yaml:"message"`
	Remedy  string `yaml:"remedy"`
	Origin  `yaml:",inline"`
}

var validID = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

func (r Rule) validate() error {
	if !validID.MatchString(r.ID) || r.Message == "" || r.Remedy == "" {
		return errors.New("it needs an id of lower-case words joined by hyphens, a message and a remedy")
	}
	if r.Node != nil {
		err := cmp.Or(
			oneOf("about", r.Node.About, "", Runtime, OperatingSystem),
			oneOf("cgroups", r.Node.Cgroups, "", "v1", "not-v1", "not-v2"),
		)
		if err != nil {
			return err
		}
	}
	return cmp.Or(oneOf("severity", r.Severity, report.Blocker, report.Warning, report.Info), r.Conditions.validate())
}

// NodeMatch describes nodes that the upgrade touches.
type NodeMatch struct {
	// About names the part that is at fault. The rule then doesn't apply where the platform brings that part, and is
	// at most a warning for a node that is replaced.
	About Part `yaml:"about"`
	// Replaced asks that a new node takes this one's place.
	Replaced bool     `yaml:"replaced"`
	Labels   Selector `yaml:"labels"`
	// LabelKey must match one of its labels, and CRISocket the socket that kubeadm noted for it.
	LabelKey  Pattern `yaml:"labelKey"`
	CRISocket Pattern `yaml:"criSocket"`
	OSImage   Pattern `yaml:"osImage"`
	Kernel    Range   `yaml:"kernel"`
	// NextImageFamily must match the family of images from which Karpenter makes the node's successor, in lower case.
	// That is "" where it is not seen.
	NextImageFamily Pattern `yaml:"nextImageFamily"`
	// Runtime is a name such as containerd.
	Runtime        string `yaml:"runtime"`
	RuntimeVersion Range  `yaml:"runtimeVersion"`
	// Cgroups is "v1" for a node that was seen to have that version. "not-v1" and "not-v2" also take any node whose
	// version was not seen.
	Cgroups string `yaml:"cgroups"`
	// WithoutFlag is a flag that RKE2 or k3s must not have been told to give to its kubelet.
	WithoutFlag string `yaml:"withoutFlag"`
}

// WorkloadMatch describes workloads by their pods.
type WorkloadMatch struct {
	Namespace Pattern `yaml:"namespace"`
	// Image must match one of its images, and Versions have that image's tag.
	Image    Pattern `yaml:"image"`
	Versions Range   `yaml:"versions"`
	HostPath Pattern `yaml:"hostPath"`
	// Volume is a type of volume, such as flexVolume.
	Volume string `yaml:"volume"`
	// Annotation must match a key of its template, of those that views.Pods keeps.
	Annotation Pattern `yaml:"annotation"`
	// WithoutField is the name of a field that its template must have nowhere.
	WithoutField string `yaml:"withoutField"`
}

// Conditions are about objects that no other view keeps, or keeps only in part.
type Conditions struct {
	// Objects must each be found, or be seen to be absent if they say so.
	Objects []ObjectMatch `yaml:"objects"`
	// Unless lists objects any of which shows that the trap was avoided.
	Unless []ObjectMatch `yaml:"unless"`
}

func (c Conditions) validate() error {
	for _, match := range slices.Concat(c.Objects, c.Unless) {
		if match.APIVersion == "" || match.Kind == "" {
			return errors.New("an object needs an apiVersion and a kind")
		}
		if _, err := expression.Kind(match.APIVersion, match.Kind, match.Resource); err != nil {
			return err
		}
		if _, err := expression.Compile(match.expression()); err != nil {
			return fmt.Errorf("where: %w", err)
		}
	}
	return nil
}

// Views returns what the conditions read.
func (c Conditions) Views() []*snapshot.View {
	var views []*snapshot.View
	for _, match := range slices.Concat(c.Objects, c.Unless) {
		views = append(views, match.View().View)
	}
	return views
}

// ObjectMatch describes objects of any kind but Secrets.
type ObjectMatch struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	// Resource is the plural name, where it is irregular.
	Resource      string `yaml:"resource"`
	ClusterScoped bool   `yaml:"clusterScoped"`
	Namespace     string `yaml:"namespace"`
	Name          string `yaml:"name"`
	// Where is a CEL expression over `object`. Only its answer is kept.
	Where  string `yaml:"where"`
	Absent bool   `yaml:"absent"`
	// Mentions is a word that the object must have somewhere. It spares the expression most objects of a common kind.
	Mentions string `yaml:"mentions"`
	// Own, in an add-on's failure, takes only the workloads that run this version of the add-on.
	Own bool `yaml:"own"`
}

func (m ObjectMatch) expression() string { return cmp.Or(m.Where, "true") }

// View holds the objects that match, and those on which the expression failed.
func (m ObjectMatch) View() snapshot.Of[expression.Outcome] {
	view, _ := expression.Kind(m.APIVersion, m.Kind, m.Resource) // The row is valid.
	view.Namespaced = !m.ClusterScoped
	view.Namespace = m.Namespace
	view.Name = m.Name
	view.Custom = true
	view.Optional = true
	// A snapshot that was taken for another question must not answer for this one.
	question := fmt.Appendln(nil, m.APIVersion, m.Namespace, m.Name, m.Where+m.Mentions)
	view.ID = fmt.Sprintf("match/%s/%.6x", view.GroupKind(), sha256.Sum256(question))

	compile := sync.OnceValues(func() (expression.Program, error) { return expression.Compile(m.expression()) })
	return snapshot.DefineFunc(view, func(raw snapshot.Raw, _ *snapshot.Pool) (*expression.Outcome, error) {
		if !bytes.Contains(raw.Data, []byte(m.Mentions)) {
			return nil, nil
		}
		program, err := compile()
		if err != nil {
			return nil, err
		}
		outcome, err := program.Evaluate(raw.Data)
		if err != nil || !outcome.Holds && outcome.Error == "" {
			return nil, err
		}
		return outcome, nil
	})
}

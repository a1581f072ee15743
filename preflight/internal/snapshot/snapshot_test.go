package snapshot_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

func nodeView(revisions ...snapshot.Revision) snapshot.Of[corev1.Node] {
	view := snapshot.View{Version: "v1", Kind: "Node", Resource: "nodes", Revisions: revisions}
	return snapshot.Define[corev1.Node](view, nil)
}

func node(name, version string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func build(view *snapshot.View, objects ...metav1.Object) *snapshot.Snapshot {
	b := snapshot.NewBuilder([]*snapshot.View{view})
	b.Put(view, objects...)
	b.Cover(view, snapshot.Coverage{Served: true})
	return b.Build()
}

func reload(g Gomega, s *snapshot.Snapshot, view *snapshot.View) *snapshot.Snapshot {
	var file bytes.Buffer
	g.Expect(s.Save(&file)).To(Succeed())
	b := snapshot.NewBuilder([]*snapshot.View{view})
	header, err := b.Load(&file, limit.NewMemory())
	g.Expect(err).NotTo(HaveOccurred())
	b.Cover(view, header.Coverage[view.ID])
	return b.Build()
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	g := NewWithT(t)
	nodes := nodeView()
	list := func(s *snapshot.Snapshot) string {
		var names []string
		for _, n := range nodes.List(s) {
			names = append(names, n.Name+n.ResourceVersion)
		}
		return strings.Join(names, " ")
	}
	before := build(nodes.View, node("b", "5"), node("d", "5"), node("f", "5"))
	after := before.With(
		nodes.Put(node("g", "1")), nodes.Put(node("a", "1")), nodes.Put(node("d", "1")),
		nodes.Remove("", "b"), nodes.Remove("", "absent"),
		nodes.Put(node("e", "1")), nodes.Remove("", "e"),
	)
	g.Expect(list(after)).To(Equal("a1 d1 f5 g1"))
	g.Expect(nodes.Get(after, "", "d").ResourceVersion).To(Equal("1"))
	g.Expect(list(before)).To(Equal("b5 d5 f5"))
}

func TestAnOldFileLacksLaterRevisionsEvenWhenSavedAgain(t *testing.T) {
	g := NewWithT(t)
	first := nodeView("taints")
	second := nodeView("taints", "images")
	old := reload(g, build(first.View, node("a", "1")), second.View)
	for _, s := range []*snapshot.Snapshot{old, reload(g, old, second.View), old.With(second.Put(node("b", "1")))} {
		g.Expect(second.Keeps(s, "taints")).To(BeTrue())
		g.Expect(second.Keeps(s, "images")).To(BeFalse())
		g.Expect(second.Lacks(s)).To(Equal([]snapshot.Revision{"images"}))
	}
	current := build(second.View, node("a", "1"))
	g.Expect(second.Lacks(reload(g, current, second.View))).To(BeEmpty())
	g.Expect(first.Lacks(reload(g, current, first.View))).To(BeEmpty())
}

func TestOnlyWritersOfPrereleaseAPIsAreKept(t *testing.T) {
	g := NewWithT(t)
	const entry = `{"manager":%q,"apiVersion":%q,"fieldsType":"FieldsV1","fieldsV1":{"f:spec":{}}}`
	data := fmt.Appendf(nil, `{"metadata":{"name":"a","managedFields":[`+entry+","+entry+`]}}`,
		"new", "beta.example/v1", "old", "example/v1beta1")
	object, err := nodeView().Decode(snapshot.Raw{Data: data}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(object.GetManagedFields()).To(Equal([]metav1.ManagedFieldsEntry{{Manager: "old", APIVersion: "example/v1beta1"}}))
}

package objects

import (
	"bytes"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

// anchorMark finds anchors and aliases. It also finds their likes within strings, which only costs time.
var anchorMark = regexp.MustCompile(`(?:^|[\s\[{,])([&*])([\w-]+)`)

// anchors lets an item of a list refer to an anchor in an earlier one, although each is parsed alone.
type anchors struct {
	// definedIn gives for each anchor its piece.
	definedIn map[string]int
	pieces    []anchoredPiece
	// kept counts the bytes of the pieces, and lent those that were put before other pieces in this file.
	kept, lent int
}

type anchoredPiece struct {
	entry []byte
	needs []int
}

// forget starts a new document.
func (a *anchors) forget() { *a = anchors{lent: a.lent} }

// complete returns text ready for the library. If it needs earlier pieces, that is a list of them with text last.
func (a *anchors) complete(j *job, text []byte) ([]byte, error) {
	if !bytes.ContainsAny(text, "&*") {
		return text, nil
	}
	own := map[string]int{}
	var needs []int
	for _, mark := range anchorMark.FindAllSubmatch(text, maxEntries) {
		name := string(mark[2])
		_, isOwn := own[name]
		earlier, isEarlier := a.definedIn[name]
		switch {
		case mark[1][0] == '&':
			own[name] = len(a.pieces)
		case !isOwn && isEarlier:
			needs = append(needs, earlier)
		}
	}
	j.borrows = len(needs) > 0
	j.aliases = j.borrows || len(own) > 0
	if !j.aliases {
		return text, nil
	}
	entry := append([]byte("-\n "), bytes.ReplaceAll(bytes.TrimSuffix(text, []byte("\n")), []byte("\n"), []byte("\n "))...)
	entry = append(entry, '\n')
	if len(own) > 0 {
		a.remember(own, anchoredPiece{entry, needs})
	}
	if j.borrows {
		text = append(a.borrow(needs), entry...)
	}
	if a.kept > limit.AliasBytes || a.lent > limit.AnchoredBytes {
		return nil, atLine(j.line, limit.ErrAliasBytes)
	}
	return text, nil
}

func (a *anchors) remember(names map[string]int, piece anchoredPiece) {
	if a.definedIn == nil {
		a.definedIn = map[string]int{}
	}
	maps.Copy(a.definedIn, names)
	a.pieces = append(a.pieces, piece)
	a.kept += len(piece.entry)
}

// borrow joins the pieces that are needed, and those that they need, in the order of the file.
func (a *anchors) borrow(needs []int) []byte {
	needed := map[int]bool{}
	for queue := slices.Clone(needs); len(queue) > 0; queue = queue[1:] {
		if !needed[queue[0]] {
			needed[queue[0]] = true
			queue = append(queue, a.pieces[queue[0]].needs...)
		}
	}
	var text []byte
	for _, index := range slices.Sorted(maps.Keys(needed)) {
		text = append(text, a.pieces[index].entry...)
	}
	a.lent += len(text)
	return text
}

// countAliases holds what aliases expand to against the limit. The converter bounds their number but not their size.
func (p *pipeline) countAliases(text []byte) error {
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return err
	}
	return p.countNode(&root, false, 0)
}

func (p *pipeline) countNode(node *yaml.Node, inAlias bool, depth int) error {
	switch {
	case depth > limit.Depth:
		return limit.ErrDepth
	case inAlias && p.expanded.Add(int64(len(node.Value)+len(`"",`))) > limit.AliasBytes:
		return limit.ErrAliasBytes
	case node.Kind == yaml.AliasNode:
		return p.countNode(node.Alias, true, depth+1)
	}
	for _, child := range node.Content {
		if err := p.countNode(child, inAlias, depth+1); err != nil {
			return err
		}
	}
	return nil
}

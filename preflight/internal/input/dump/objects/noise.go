package objects

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot/limit"
)

const (
	blanks = " \t\r\n"
	// byteOrderMark can stand before any document of files that were joined.
	byteOrderMark = "\ufeff"
	// lookBytes is enough of a line to tell what it is.
	lookBytes = 512
	logStart  = "==== START logs for "
	logEnd    = "==== END logs for "
)

var (
	// chatter is what a terminal capture or 2>&1 puts around the data: warnings, klog lines and the command itself.
	// Helm also says which chart it pulled.
	chatter = regexp.MustCompile(`^(?:Warning: |WARNING: |[IWE]\d{4} \d\d:\d\d:\d\d|No resources found|Cluster info dumped to |` +
		`Pulled: |Digest: sha256:|` +
		"```" + `|(?:[^\s"'{]*[$#%>+]|\[[^\n"{]*\][$#]|PS [^\n]*>) (?:sudo )?(?:kubectl|oc|k) )`)
	failure = regexp.MustCompile(`^(?:Error from server|error: |Unable to connect to the server|The connection to the server )`)
	table   = regexp.MustCompile(`^(?:(?:NAMESPACE|NAME|LAST SEEN)(?:\s+[A-Z]|\s*\n)|Name: {2,}\S)`)

	errKubectl = errors.New("it holds an error message of kubectl, so what kubectl was asked for is missing; " +
		"mend that and save it again")
)

// skipNoise moves to the next document and returns its first bytes, or none at the end of the text.
func (s *splitter) skipNoise() ([]byte, error) {
	for skipped := 0; skipped <= limit.ObjectBytes; {
		start, _ := s.in.Peek(lookBytes)
		content := bytes.TrimLeft(start, " \t\x1a")
		var err error
		switch size := 0; {
		case len(start) == 0:
			return nil, nil
		case len(content) == 0 || content[0] == '\n' || content[0] == '\r':
			skipped += s.discard(len(start) - len(bytes.TrimLeft(content, "\r\n")))
		case hasPrefix(start, byteOrderMark):
			skipped += s.discard(len(byteOrderMark))
		case isMarker(start):
			skipped += s.discard(len("---"))
		case content[0] == '{':
			return start, nil
		case hasPrefix(start, logStart):
			err = s.skipLog()
		case content[0] == '#' || hasPrefix(start, "//") || hasPrefix(start, "%YAML") || chatter.Match(start):
			s.sawNoResources = s.sawNoResources || hasPrefix(start, "No resources")
			size, err = s.skipLine()
			skipped += size
		case failure.Match(start):
			err = atLine(s.line, errKubectl)
		case table.Match(start):
			err = ErrTable
		default:
			return start, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, atLine(s.line, limit.ErrObjectBytes)
}

// isMarker tells whether a line starts or ends a YAML document.
func isMarker(line []byte) bool {
	return (hasPrefix(line, "---") || hasPrefix(line, "...")) && (len(line) == 3 || isBlank(line[3]))
}

// window returns what is buffered, which is nothing only at the end of the text.
func (s *splitter) window() []byte {
	_, _ = s.in.Peek(1) // Read reports any error.
	window, _ := s.in.Peek(s.in.Buffered())
	return window
}

func (s *splitter) discard(size int) int {
	skipped, _ := s.in.Peek(size)
	s.line += bytes.Count(skipped, []byte("\n"))
	size, _ = s.in.Discard(size)
	return size
}

func (s *splitter) skipLine() (int, error) {
	line, err := s.appendLine(nil)
	return len(line), err
}

// skipLog passes over a container's log in the output of `kubectl cluster-info dump`.
// Its end marker starts in the middle of a line if the log lacks a final newline.
func (s *splitter) skipLog() error {
	for {
		window, err := s.in.Peek(max(s.in.Buffered(), lookBytes))
		if at := bytes.Index(window, []byte(logEnd)); at >= 0 {
			s.discard(at)
			_, err = s.skipLine()
			return err
		} else if err != nil {
			return ErrTruncated
		}
		s.discard(len(window) - len(logEnd))
	}
}

// appendLine reads a line, and ends it with a plain newline. As in YAML, a carriage return ends a line too.
func (s *splitter) appendLine(text []byte) ([]byte, error) {
	for window := s.window(); len(window) > 0; window = s.window() {
		end := bytes.IndexAny(window, "\r\n")
		if end >= 0 {
			window = window[:end]
		}
		text = append(text, window...)
		s.discard(len(window))
		if len(text) > limit.ObjectBytes {
			return nil, atLine(s.line, limit.ErrObjectBytes)
		}
		if end >= 0 {
			break
		}
	}
	next, _ := s.in.Peek(len("\r\r\n"))
	rest := bytes.TrimPrefix(bytes.TrimLeft(next, "\r"), []byte("\n"))
	_, _ = s.in.Discard(len(next) - len(rest))
	s.line++
	return append(text, '\n'), nil
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

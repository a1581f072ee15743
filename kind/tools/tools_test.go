package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const executable = "#!/bin/sh\necho tool version v1.2.3\n"

// serve publishes files on loopback, and counts the requests.
func serve(t *testing.T, files map[string]string) (string, *atomic.Int32) {
	t.Helper()
	t.Setenv("SHAKEDOWN_NO_DOWNLOAD", "")
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if content, ok := files[r.URL.Path]; ok {
			fmt.Fprint(w, content)
			return
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func tarball(t *testing.T, name string) string {
	t.Helper()
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: name, Size: int64(len(executable))})
	_, writeErr := files.Write([]byte(executable))
	if err := errors.Join(headerErr, writeErr, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return buffer.String()
}

// setPath leaves only the given scripts on PATH.
func setPath(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	return dir
}

func tool(sources ...source) program {
	return program{name: "tool", version: "1.2.3", versionArgs: []string{"--version"}, sources: sources}
}

func TestReleaseDownload(t *testing.T) {
	archive, other := tarball(t, "tool-1.2.3/tool"), tarball(t, "README")
	for name, test := range map[string]struct{ file, content, sums, wantErr string }{
		"bare executable":  {"tool", executable, sum(executable), ""},
		"archive":          {"t.tar.gz", archive, sum(other) + "  u.tar.gz\n" + sum(archive) + "  t.tar.gz\n", ""},
		"wrong checksum":   {"tool", executable, sum("other"), "but should have"},
		"no checksum":      {"tool", executable, sum(executable) + "  other\n", "no checksum for tool"},
		"wrong archive":    {"t.tar.gz", other, sum(other), "holds no tool"},
		"no such download": {"gone/tool", "", sum(executable), "404"},
	} {
		t.Run(name, func(t *testing.T) {
			setPath(t, nil)
			url, _ := serve(t, map[string]string{"/" + filepath.Base(test.file): test.content, "/sums": test.sums})
			from := release{name: "tool", version: "1.2.3", url: url + "/" + test.file, checksums: url + "/sums"}
			cache := t.TempDir()
			path, err := tool(condaPackage{"tool", "1.2.3"}, from).get(t.Context(), cache)
			if test.wantErr == "" {
				if content, _ := os.ReadFile(path); err != nil || string(content) != executable {
					t.Fatalf("got %q, %v", content, err)
				}
				return
			}
			if err == nil || !strings.Contains(err.Error(), test.wantErr) {
				t.Errorf("got %v, want an error with %q", err, test.wantErr)
			}
			if left, _ := filepath.Glob(filepath.Join(cache, "*", "bin")); len(left) > 0 {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}

func TestConcurrentCallersDownloadOnce(t *testing.T) {
	setPath(t, nil)
	url, requests := serve(t, map[string]string{"/tool": executable, "/sums": sum(executable)})
	wanted, cache := tool(release{"tool", "1.2.3", url + "/tool", url + "/sums"}), t.TempDir()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if path, err := wanted.get(t.Context(), cache); err != nil || !exists(path) {
				t.Errorf("got %q, %v", path, err)
			}
		})
	}
	callers.Wait()
	if got := requests.Load(); got != 2 {
		t.Errorf("%d requests, want one for the sums and one for the program", got)
	}
}

func TestDownloadsCanBeRuledOut(t *testing.T) {
	setPath(t, nil)
	url, requests := serve(t, nil)
	t.Setenv("SHAKEDOWN_NO_DOWNLOAD", "1")
	_, err := tool(release{"tool", "1.2.3", url + "/tool", url + "/sums"}).get(t.Context(), t.TempDir())
	if err == nil || requests.Load() != 0 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestPathNeedsTheRightVersion(t *testing.T) {
	for _, test := range []struct {
		version       string
		orNewer, want bool
	}{{"1.2.3", false, true}, {"1.2.2", false, false}, {"1.2.30", false, false}, {"1.1.9", true, true}, {"1.10.0", true, false}} {
		dir := setPath(t, map[string]string{"tool": executable})
		wanted := tool()
		wanted.version, wanted.orNewer = test.version, test.orNewer
		if path, err := wanted.get(t.Context(), t.TempDir()); (path == filepath.Join(dir, "tool")) != test.want {
			t.Errorf("%+v with 1.2.3 on PATH: got %q, %v", test, path, err)
		}
	}
}

func TestCondaComesBeforeTheDownload(t *testing.T) {
	setPath(t, map[string]string{"mamba": "#!/bin/sh\n/bin/mkdir -p \"$5/bin\" && echo \"$9\" >\"$5/bin/tool\"\n"})
	url, requests := serve(t, nil)
	path, err := tool(condaPackage{"tools", "1.2.3"}, release{"tool", "1.2.3", url, url}).get(t.Context(), t.TempDir())
	if content, _ := os.ReadFile(path); err != nil || string(content) != "tools==1.2.3\n" || requests.Load() != 0 {
		t.Errorf("got %q, %v after %d requests", content, err, requests.Load())
	}
}

func TestADebianPackageMustBeRecentEnough(t *testing.T) {
	setPath(t, map[string]string{
		"apt-get": "#!/bin/sh\ncase $* in *download*) : >tool.deb ;; esac\n",
		"dpkg-deb": "#!/bin/sh\n/bin/mkdir -p $3/usr/bin\n" +
			"printf '" + executable + "' >$3/usr/bin/tool\n/bin/chmod +x $3/usr/bin/tool\n",
	})
	for oldest, want := range map[string]bool{"1.2.0": true, "1.3.0": false} {
		wanted := program{name: "tool", version: oldest, orNewer: true, versionArgs: []string{"--version"}}
		found := wanted
		found.sources = []source{debianPackage{name: "tools", wanted: wanted}}
		path, err := found.get(t.Context(), t.TempDir())
		if exists(path) != want {
			t.Errorf("1.2.3 for %s or newer: got %q, %v", oldest, path, err)
		}
	}
}

func TestBadNames(t *testing.T) {
	for name, want := range map[string]string{
		"ectd": "there are actionlint", "etcd@3.4.0": "pinned", "kubelet@1.33": "three numbers",
		"kubelet@": "three numbers", "kubelet@../1.33.4": "three numbers",
	} {
		if _, err := lookUp(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
}

// The cache is keyed by the catalogue's version, so a module that pins another would be served stale.
func TestModulesPinTheCataloguedVersion(t *testing.T) {
	for _, known := range pinned() {
		for _, from := range known.sources {
			module, ok := from.(goModule)
			if !ok {
				continue
			}
			content, err := modules.ReadFile("modules/" + module.name + ".mod")
			if err != nil || !strings.Contains(string(content), " v"+module.version) {
				t.Errorf("modules/%s.mod does not pin %s (%v)", module.name, module.version, err)
			}
		}
	}
}

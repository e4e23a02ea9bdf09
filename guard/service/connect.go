package service

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"agents/guard/internal/review"
	"agents/guard/internal/wire"
	"agents/guard/service/internal/view"
	"agents/internal/fault"
	"agents/internal/shellwords"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

//go:embed install.sh
var installScript string

func (s *Server) connectPage(r *http.Request, f view.Frame) (page, error) {
	if s.team == nil {
		return view.Connect{Frame: f, Keyed: true}.Page(), nil
	}
	program, err := s.team.binary()
	return view.Connect{Frame: f, Keyed: s.gate.apiKey != nil, Endpoint: s.origin(r), Checksum: program.sum, Platform: platform}.Page(), err
}

// reach says whether a service answers at an endpoint. The server asks, so that the pages may talk to no one but it.
func (s *Server) reach(w http.ResponseWriter, r *http.Request, _ view.Frame) error {
	var said struct {
		Reached bool   `json:"reached"`
		Detail  string `json:"detail"`
	}
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	endpoint := strings.TrimSpace(r.PostFormValue("endpoint"))
	if s.team != nil && strings.TrimRight(endpoint, "/") == s.origin(r) { // which may have no route to its own public name
		said.Reached, said.Detail = true, "Reached: it is this service."
	} else if _, err := wire.CheckEndpoint(endpoint); err != nil {
		said.Detail = "Not a plain http or https URL."
	} else if _, err := (wire.Client{Endpoint: endpoint}).Health(ctx); err != nil {
		said.Detail = "Cannot be reached: no guard service answers there."
	} else {
		said.Reached, said.Detail = true, "Reached: a guard service answers there."
	}
	writeJSON(w, http.StatusOK, said)
	return nil
}

func (s *Server) tryPage(r *http.Request, f view.Frame) (page, error) {
	projects, err := s.shelf.Projects(r.Context())
	return view.Try(f, append([]review.Project{{Key: sampleProject, Name: "A sample project, in Enforce"}}, projects...)), err
}

// binary is this program's own file, held open so that an upgrade cannot part it from its checksum.
type binary struct {
	file *os.File
	size int64
	sum  string
}

func ownBinary() (b binary, err error) {
	path, err := os.Executable()
	if err == nil {
		b.file, err = os.Open(path)
	}
	if err != nil {
		return b, err
	}
	sum := sha256.New()
	b.size, err = io.Copy(sum, b.file)
	b.sum = hex.EncodeToString(sum.Sum(nil))
	return b, err
}

// download needs no key: the program is no secret, and a developer has none yet.
func (s *Server) download(w http.ResponseWriter, r *http.Request) error {
	program, err := s.team.binary()
	switch name := r.PathValue("name"); {
	case err != nil:
		return err
	case !s.gate.downloads.take(r):
		return tooMany()
	case name == "agents":
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, name, time.Time{}, io.NewSectionReader(program.file, 0, program.size))
	case name == "agents.sha256":
		fmt.Fprintf(w, "%s  agents\n", program.sum)
	default:
		return refuse(http.StatusNotFound, fault.InvalidInput, "there is no such file", "ask for agents or agents.sha256")
	}
	return nil
}

func (s *Server) install(w http.ResponseWriter, r *http.Request) error {
	program, err := s.team.binary()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = strings.NewReplacer("@ENDPOINT@", shellwords.Join(s.origin(r)), "@CHECKSUM@", program.sum, "@PLATFORM@", platform).WriteString(w, installScript)
	return nil
}

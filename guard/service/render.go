package service

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"agents/internal/fault"
	"agents/internal/text"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed pages
	sources embed.FS
)

// templates are parsed on first use: whatever runs at start runs on every hook call.
var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"ago": ago, "number": number, "count": text.Count,
		// Escaping keeps words from becoming markup. This also keeps them from reordering what is around them.
		"plain": text.Printable,
		"words": func(id any) string { return strings.ReplaceAll(fmt.Sprint(id), "-", " ") },
		"split": strings.Split, "odd": func(n int) bool { return n%2 == 1 },
		"minus": func(a, b int) int { return a - b },
	}).ParseFS(sources, "pages/*.html")
})

// frame is what every page has.
type frame struct {
	Title, Tab string
	CSRF       string // empty unless the browser is signed in
	Team       bool
	Path       string // with its query
	Page       any
}

// pageHandler answers a browser that is signed in, so its errors are pages.
type pageHandler func(http.ResponseWriter, *http.Request, *frame) error

func (s *Server) signedIn(h pageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := &frame{Path: r.URL.RequestURI()}
		var err error
		if f.CSRF, err = s.gate.browser(r); err == nil {
			err = h(w, r, f)
		}
		if err != nil {
			s.problem(w, f, err)
		}
	}
}

func (s *Server) render(w http.ResponseWriter, status int, name string, f *frame, page any) error {
	f.Team, f.Page = s.team != nil, page
	all, err := templates()
	var buf bytes.Buffer
	if err == nil {
		err = all.ExecuteTemplate(&buf, name+".html", f)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(bytes.TrimSpace(buf.Bytes())) // the browser has gone
	return nil
}

func (s *Server) problem(w http.ResponseWriter, f *frame, err error) {
	status, cause := explain(w, err)
	if f.Title = "That did not work"; status == http.StatusUnauthorized {
		f.Title = "Sign in from your terminal"
	}
	if s.render(w, status, "problem", f, cause) != nil {
		http.Error(w, cause.Message, status)
	}
}

func asset(w http.ResponseWriter, r *http.Request) error {
	name := "assets/" + r.PathValue("name")
	content, err := assets.ReadFile(name)
	if err != nil {
		return refuse(http.StatusNotFound, fault.InvalidInput, "there is no such file", "load the page again")
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

// ago goes by minutes, so that a live page does not change every second.
func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%d days ago", int(d.Hours()/24))
	}
}

// number writes a count with its thousands set apart.
func number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

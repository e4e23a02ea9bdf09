package service

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"agents/guard/internal/wire"
	"agents/guard/service/internal/view"
	"agents/internal/fault"
)

const (
	linkLife    = 10 * time.Minute
	sessionLife = 12 * time.Hour // from its last use
	maxForm     = 64 << 10

	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// secret is kept as its hash, so that neither a comparison nor a look-up takes a time that depends on it.
type secret [sha256.Size]byte

func hash(s string) secret { return sha256.Sum256([]byte(s)) }

func (s *secret) is(given string) bool {
	other := hash(given)
	return s != nil && subtle.ConstantTimeCompare(s[:], other[:]) == 1
}

// pass is a link that has not been used, or a browser that is signed in.
type pass struct {
	value   string // a link's page, or a session's token against forged requests
	expires time.Time
}

// gate decides who gets in.
type gate struct {
	loopback         bool
	port             string
	public           *url.URL // nil unless it was given
	apiKey, adminKey *secret

	// Each kind of guess has a limit of its own, so that hooks with a stale key cannot lock an admin out.
	apiGuesses, adminGuesses, downloads *limiter

	mu              sync.Mutex
	links, sessions map[secret]pass
}

func newGate() *gate {
	return &gate{links: map[secret]pass{}, sessions: map[secret]pass{},
		apiGuesses: newLimiter(0.5, 20), adminGuesses: newLimiter(0.5, 20), downloads: newLimiter(1, 30)}
}

// guard makes the checks that every request gets.
func (g *gate) guard(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		limit := int64(maxForm)
		if r.URL.Path == wire.Route || r.URL.Path == "/api/push-rules" {
			limit = wire.MaxBody
		}
		switch {
		case !g.answersTo(r.Host):
			return refuse(http.StatusForbidden, fault.InvalidInput, "this server does not answer to that host name", "use the address that it printed, or start it with --url")
		case !g.fromHere(r):
			return refuse(http.StatusForbidden, fault.InvalidInput, "the request comes from another site", "use the dashboard's own pages")
		case r.ContentLength > limit:
			return &http.MaxBytesError{Limit: limit}
		}
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		next.ServeHTTP(w, r)
		return nil
	})
}

// answersTo keeps out a site whose own name has been pointed at this server. An address is nobody's name.
func (g *gate) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if wire.IsLoopback(name) || g.public != nil && strings.EqualFold(name, g.public.Hostname()) {
		return true
	}
	return !g.loopback && (g.public == nil || net.ParseIP(name) != nil)
}

func (g *gate) fromHere(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		return err == nil && u.Host != "" && (u.Host == r.Host || g.public != nil && u.Host == g.public.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return r.Method == http.MethodGet || site == "" || site == "same-origin" || site == "none"
}

func bearer(r *http.Request) string {
	if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(key)
	}
	return ""
}

func tooMany() error {
	return refuse(http.StatusTooManyRequests, fault.HostUnreachable, "the service has had too many requests from this address", "wait a moment, and check the key")
}

// hook admits a caller that may ask for verdicts.
func (g *gate) hook(r *http.Request) error {
	switch {
	case g.apiKey == nil || g.apiKey.is(bearer(r)):
		return nil
	case !g.apiGuesses.take(r):
		return tooMany()
	}
	return refuse(http.StatusUnauthorized, fault.TokenMissing, "the team service did not accept the API key", "give its file to agents guard connect --api-key-file")
}

// admin admits the holder of the admin key. Past the limit even the right key is refused, or guessing could go on.
func (g *gate) admin(r *http.Request) error {
	const fix = "give the admin key's file as --admin-key-file"
	switch key := bearer(r); {
	case !g.adminGuesses.take(r):
		return tooMany()
	case g.adminKey.is(key):
		g.adminGuesses.giveBack(r)
		return nil
	case g.apiKey.is(key):
		g.adminGuesses.giveBack(r)
		return refuse(http.StatusForbidden, fault.TokenMissing, "the API key only asks for verdicts", fix)
	}
	return refuse(http.StatusUnauthorized, fault.TokenMissing, "the team service did not accept the admin key", fix)
}

// issue makes a token for a pass.
func (g *gate) issue(passes map[secret]pass, value string, life time.Duration) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(passes, func(_ secret, p pass) bool { return time.Now().After(p.expires) })
	token := rand.Text()
	passes[hash(token)] = pass{value, time.Now().Add(life)}
	return token
}

// use returns the value of a token's pass, which then lasts for life: with none, it is spent.
func (g *gate) use(passes map[secret]pass, token string, life time.Duration) (value string, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p, ok := passes[hash(token)]
	if ok = ok && time.Now().Before(p.expires); ok && life > 0 {
		passes[hash(token)] = pass{p.value, time.Now().Add(life)}
	} else {
		delete(passes, hash(token))
	}
	return p.value, ok
}

// link returns the path that signs one browser in and leads on to page.
func (g *gate) link(page string) string { return "/sign-in?token=" + g.issue(g.links, page, linkLife) }

// cookieName has the port in it, since a browser shares cookies among the ports of a host.
func (g *gate) cookieName() string { return "agents-" + g.port }

func (g *gate) cookie(r *http.Request) string {
	if c, err := r.Cookie(g.cookieName()); err == nil {
		return c.Value
	}
	return ""
}

func (g *gate) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || g.public != nil && g.public.Scheme == "https"})
}

// browser admits one that is signed in, and returns the token that its writes must carry.
func (g *gate) browser(r *http.Request) (csrf string, err error) {
	csrf, ok := g.use(g.sessions, g.cookie(r), sessionLife)
	if !ok {
		return "", refuse(http.StatusUnauthorized, fault.TokenMissing, "this browser is not signed in", "run agents guard open in the project for a link that signs it in")
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return csrf, nil
	}
	given := r.Header.Get("X-CSRF-Token")
	if given == "" {
		given = r.PostFormValue("csrf")
	}
	if !new(hash(csrf)).is(given) {
		return "", refuse(http.StatusForbidden, fault.InvalidInput, "the request does not come from one of the dashboard's pages", "load the page again")
	}
	return csrf, nil
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) error {
	g := s.gate
	if r.Method == http.MethodHead { // a preview of the link must not spend it
		return nil
	}
	page, ok := g.use(g.links, r.URL.Query().Get("token"), 0)
	if ok {
		g.setCookie(w, r, g.issue(g.sessions, rand.Text(), sessionLife), 0)
	} else if _, err := g.browser(r); err == nil {
		page = "/"
	} else if !g.apiGuesses.take(r) {
		return tooMany()
	} else {
		showProblem(w, view.Frame{Team: s.team != nil}, refuse(http.StatusUnauthorized, fault.TokenMissing, "this link has been used, or is more than ten minutes old",
			"run agents guard open in the project for a new one"))
		return nil
	}
	http.Redirect(w, r, page, http.StatusSeeOther)
	return nil
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request, _ view.Frame) error {
	s.gate.use(s.gate.sessions, s.gate.cookie(r), 0)
	s.gate.setCookie(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

// limiter gives each address a bucket of requests that fills at a steady rate.
type limiter struct {
	perSecond, burst float64

	mu      sync.Mutex
	buckets map[string]bucket
}

type bucket struct {
	used float64
	at   time.Time
}

func newLimiter(perSecond, burst float64) *limiter {
	return &limiter{perSecond: perSecond, burst: burst, buckets: map[string]bucket{}}
}

func (l *limiter) take(r *http.Request) bool { return l.add(r, 1) }
func (l *limiter) giveBack(r *http.Request)  { l.add(r, -1) }

func (l *limiter) add(r *http.Request, n float64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.buckets) > 100_000 {
		clear(l.buckets)
	}
	b, now := l.buckets[peer(r)], time.Now()
	used := max(0, b.used-now.Sub(b.at).Seconds()*l.perSecond) + n
	if used <= l.burst {
		l.buckets[peer(r)] = bucket{used, now}
	}
	return used <= l.burst
}

func peer(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

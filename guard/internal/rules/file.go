package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"agents/guard/internal/secrets"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/text"
)

// FileName is the rules file, at the top of the user's clone.
const FileName = ".agents-rules.toml"

// File is a project's rules file.
type File struct {
	Rules  []*Rule `toml:"rule"`
	Allows []Allow `toml:"allow"`

	name, source string
}

// Rule is one architecture rule.
type Rule struct {
	ID            string   `toml:"id"`
	Paths         []string `toml:"paths"`
	Except        []string `toml:"except"`
	ForbidImports []string `toml:"forbid_imports"`
	ForbidPattern any      `toml:"forbid_pattern"` // one regular expression, or a list
	Fix           string   `toml:"fix"`
	Steps         []string `toml:"steps"`

	pattern func() (*regexp.Regexp, error) // nil where it has none
}

// Allow exempts paths from a rule about written text.
type Allow struct {
	Rule  string   `toml:"rule"`
	Paths []string `toml:"paths"`
}

// clients are the cloud, HTTP and database clients that the built-in rule knows.
const clients = `boto3 botocore aioboto3 google.cloud azure requests httpx aiohttp urllib3 urllib.request http.client
	sqlalchemy psycopg psycopg2 asyncpg pymysql sqlite3 pymongo redis django.db
	@aws-sdk/* aws-sdk @google-cloud/* @azure/* firebase-admin axios node-fetch got undici superagent node:http node:https
	pg mysql mysql2 mongodb mongoose ioredis @prisma/client typeorm sequelize knex
	net/http database/sql github.com/aws/* cloud.google.com/go github.com/Azure/* gorm.io github.com/jackc/pgx
	github.com/jmoiron/sqlx github.com/lib/pq github.com/redis/* go.mongodb.org
	java.sql.* javax.sql.* java.net.http.* okhttp3 retrofit2 org.apache.http org.hibernate io.ktor.client
	software.amazon.awssdk com.amazonaws com.google.cloud com.azure org.springframework.jdbc org.springframework.web.client
	System.Net.Http System.Data Microsoft.Data Microsoft.EntityFrameworkCore Npgsql Dapper Amazon Azure MongoDB
	reqwest hyper sqlx diesel rusqlite tokio_postgres aws_sdk_* aws_config`

// BuiltIn is what a project without a rules file has.
func BuiltIn() *File {
	return &File{Rules: []*Rule{{
		ID: "domain-stays-pure", Paths: []string{"**/domain/**"}, ForbidImports: strings.Fields(clients),
		Fix: "Declare a port in the domain and put the client in an adapter.",
		Steps: []string{
			"In the domain, declare an interface for what it needs, in the domain's own words.",
			"Outside the domain, implement that interface with the client.",
			"Hand the implementation to the domain where the program starts.",
		},
	}}}
}

// Parse reads a rules file; name is for its errors. Patterns are compiled on first use, or by Check.
func Parse(name, source string) (*File, error) {
	f := &File{name: name, source: source}
	if err := config.DecodeTOML(name, source, f); err != nil {
		return nil, err
	}
	for i, r := range f.Rules {
		r.ID = strings.TrimPrefix(strings.TrimSpace(r.ID), Architecture+"/")
		patterns, ok := patternsOf(r.ForbidPattern)
		switch {
		case r.ID == "" || strings.ContainsAny(r.ID, "/[] \t\n"):
			return nil, f.wrong("rule", i, "id", "a rule needs an id of one word", `write id = "domain-stays-pure", for instance`)
		case slices.ContainsFunc(f.Rules[:i], func(other *Rule) bool { return other.ID == r.ID }):
			return nil, f.wrong("rule", i, "id", fmt.Sprintf("two rules have the id %q", r.ID), "rename one")
		case len(r.Paths) == 0 || !validGlobs(r.Paths):
			return nil, f.wrong("rule", i, "paths", "paths must be a list of globs", `write paths = ["**/domain/**"], for instance`)
		case !validGlobs(r.Except):
			return nil, f.wrong("rule", i, "except", "except must be a list of globs", "close each [ and {")
		case !ok:
			return nil, f.wrong("rule", i, "forbid_pattern", "forbid_pattern must be a regular expression, or a list of them", "put it in 'single quotes'")
		case !validGlobs(r.ForbidImports) || len(r.ForbidImports)+len(patterns) == 0:
			return nil, f.wrong("rule", i, "forbid_imports", "a rule needs names in forbid_imports, or a forbid_pattern", `write forbid_imports = ["requests"], for instance`)
		case len(patterns) > 0:
			r.pattern = sync.OnceValues(func() (*regexp.Regexp, error) {
				return regexp.Compile("(?m:" + strings.Join(patterns, ")|(?m:") + ")")
			})
		}
	}
	for i, allow := range f.Allows {
		exemptable := append(f.ids(), prefixed(Credential, secrets.Names())...)
		if !slices.ContainsFunc(append(exemptable, Architecture), func(id string) bool { return Selects(allow.Rule, id) }) {
			return nil, f.wrong("allow", i, "rule", fmt.Sprintf("%q is no credential or architecture rule", allow.Rule),
				text.Suggest(allow.Rule, append([]string{Credential}, f.ids()...)))
		}
		if len(allow.Paths) == 0 || !validGlobs(allow.Paths) {
			return nil, f.wrong("allow", i, "paths", "paths must be a list of globs", `write paths = ["testdata/**"], for instance`)
		}
	}
	return f, nil
}

// Check compiles every pattern.
func (f *File) Check() error {
	for i, r := range f.Rules {
		patterns, _ := patternsOf(r.ForbidPattern)
		for _, pattern := range patterns {
			if _, err := regexp.Compile(pattern); err != nil {
				return f.wrong("rule", i, "forbid_pattern", err.Error(), "use RE2 syntax, in 'single quotes'")
			}
		}
	}
	return nil
}

// IDs lists the rules that a project can promote or demote, then the always-on families.
func (f *File) IDs() []string {
	return slices.Concat(f.ids(), []string{LoopRule}, prefixed(Destructive, destructiveNames()),
		[]string{Credential, HookProtection, WorkerAuthority, WorkerBoundary, WorkerPush})
}

func (f *File) ids() []string {
	var ids []string
	for _, r := range f.Rules {
		ids = append(ids, Architecture+"/"+r.ID)
	}
	return ids
}

func prefixed(family string, names []string) []string {
	for i := range names {
		names[i] = family + "/" + names[i]
	}
	return names
}

// wrong is an error at the key of the nth table of a kind, or at that table's header.
func (f *File) wrong(table string, nth int, key, what, fix string) error {
	at, tables := 1, -1
	inside := false
	for i, line := range strings.Split(f.source, "\n") {
		line = strings.Join(strings.Fields(line), "")
		if strings.HasPrefix(line, "[[") {
			if inside = strings.HasPrefix(line, "[["+table+"]]"); inside {
				tables++
			}
			inside = inside && tables == nth
		}
		if inside && (strings.HasPrefix(line, "[[") || strings.HasPrefix(line, key+"=")) {
			at = i + 1
		}
	}
	return fault.New(fault.InvalidInput, "%s:%d: %s", f.name, at, what).WithFix("%s", fix)
}

func patternsOf(value any) (patterns []string, ok bool) {
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, item := range list {
		pattern, _ := item.(string)
		if pattern == "" {
			return nil, false
		}
		patterns = append(patterns, pattern)
	}
	return patterns, true
}

func validGlobs(globs []string) bool {
	return !slices.ContainsFunc(globs, func(glob string) bool { return strings.TrimSpace(glob) == "" || !doublestar.ValidatePattern(glob) })
}

// matches reports whether any glob matches path or a folder above it.
func matches(globs []string, path string) bool {
	return path != "" && slices.ContainsFunc(globs, func(glob string) bool {
		return coversName(strings.Trim(strings.TrimPrefix(strings.TrimSpace(glob), "./"), "/"), path)
	})
}

// coversName reports whether glob matches name or, unless it ends in a lone star, something that name lies under.
func coversName(glob, name string) bool {
	return doublestar.MatchUnvalidated(glob, name) || !strings.HasSuffix(glob, "/*") && doublestar.MatchUnvalidated(glob+"/**", name)
}

func (r *Rule) covers(path string) bool { return matches(r.Paths, path) && !matches(r.Except, path) }

// exempt reports whether a committed [[allow]] lifts rule from path.
func (s *Scene) exempt(rule, path string) bool {
	return path != "" && s.Allowed != nil &&
		slices.ContainsFunc(s.Allowed(), func(a Allow) bool { return Selects(a.Rule, rule) && matches(a.Paths, path) })
}

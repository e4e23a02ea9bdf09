package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agents/coordinator/internal/hosts"
	"agents/coordinator/internal/records"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/par"
	"agents/internal/sandbox"
	"agents/internal/text"
	"agents/sessions"
	"agents/sessions/engines"
)

// Check is one finding of `doctor`.
type Check struct {
	Name   string     `json:"name"`
	OK     bool       `json:"ok"`
	Code   fault.Code `json:"code,omitempty"`
	Detail string     `json:"detail,omitempty"`
	Fix    string     `json:"fix,omitempty"`
	// Optional is set where agents is of use without it.
	Optional bool `json:"optional,omitempty"`
}

// NewCheck is a check that passed with detail, or failed with err.
func NewCheck(name, detail string, err error) Check {
	if err == nil {
		return Check{Name: name, OK: true, Detail: detail}
	}
	cause := fault.From(err)
	return Check{Name: name, Code: cause.Code, Detail: cause.Message, Fix: cause.Fix}
}

// Doctor checks all that agents needs, on this machine and on the others.
func Doctor(ctx context.Context, home config.Home, who *Caller) []Check {
	machines := hosts.NewSet(sessions.Host{Home: home}, who.Socket)
	defer machines.Close()

	var checks []Check
	for _, c := range machines.Named(hosts.Here).Diagnose(ctx) {
		checks = append(checks, NewCheck(c.Name, c.Detail, c.Err))
	}

	checks = append(checks, checkStore(ctx, home, who))
	cfg, cfgErr := home.Load()
	flaw := cmp.Or(cfgErr, engines.CheckFallbacks(cfg), checkLimits(cfg.Limits))
	checks = append(checks, NewCheck("config", home.ConfigFile(), flaw))
	if loc, ok := locate(who); ok {
		repo, err := config.LoadRepo(loc.Top)
		checks = append(checks, NewCheck("repository", loc.Top, cmp.Or(err, checkLimits(repo.Limits))))
	}

	checks = append(checks, checkSandbox(who))
	checks = append(checks, checkEngines(ctx, cfg)...)
	if cfgErr != nil {
		return checks
	}
	return append(checks, checkMachines(ctx, machines, cfg.MachineNames())...)
}

// checkMachines checks the machines of these names side by side.
func checkMachines(ctx context.Context, machines *hosts.Set, names []string) []Check {
	checks := make([][]Check, len(names))
	par.All(names, func(i int, name string) {
		for _, c := range machines.Named(name).Diagnose(ctx) {
			title := strings.TrimSpace("machine " + name + " " + c.Name)
			checks[i] = append(checks[i], NewCheck(title, c.Detail, c.Err))
		}
	})
	return slices.Concat(checks...)
}

func checkStore(ctx context.Context, home config.Home, who *Caller) Check {
	c, err := Open(ctx, home, who)
	if err != nil {
		return NewCheck("store", "", err)
	}
	err = c.state.DB.Check(ctx)
	if err == nil {
		err = c.Explain(records.Check(ctx, c.state.DB))
	}
	if err == nil {
		err = c.state.CheckWritable()
	}

	detail := home.Database()
	if network := c.state.DB.Network; network != "" {
		detail += fmt.Sprintf(" is on a network file system (%s), so the stores have a rollback journal and serve this "+
			"machine alone; an AGENTS_HOME on its own disk is faster", network)
	}
	closeErr := c.Close()
	return NewCheck("store", detail, errors.Join(err, closeErr))
}

// checkSandbox is optional, since attended threads need no sandbox.
func checkSandbox(who *Caller) Check {
	check := NewCheck("sandbox", "it keeps a command to its own files and ports", sandbox.Prove(who.Env))
	check.Optional = true
	return check
}

func checkEngines(ctx context.Context, cfg config.Config) []Check {
	names := engines.Names(cfg)
	checks := make([]Check, len(names))
	par.Few(names, func(i int, name string) {
		detail, err := checkEngine(ctx, cfg, name)
		check := NewCheck("engine "+name, detail, err)
		check.Optional = true
		checks[i] = check
	})
	return append(checks, checkDefaultEngine(cfg))
}

// checkDefaultEngine names the engine that `init` and `new` would choose.
func checkDefaultEngine(cfg config.Config) Check {
	name := engines.Default(cfg)
	var err error
	if name == engines.Shell {
		err = fault.New(fault.EngineMissing, "no coding agent is installed, so a thread can only run a script").
			WithFix("install one of %s", text.Join(engines.BuiltInKinds()))
	}

	check := NewCheck("default engine", name, err)
	check.Optional = true
	return check
}

func checkEngine(ctx context.Context, cfg config.Config, name string) (detail string, err error) {
	engine, err := engines.Named(cfg, name)
	if err != nil {
		return "", err
	}
	return engines.Describe(ctx, engine)
}

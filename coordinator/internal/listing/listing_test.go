package listing

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"agents/coordinator/internal/records"
	"agents/coordinator/internal/state"
	"agents/coordinator/internal/state/statetest"
	"agents/inbox"
	"agents/internal/config"
	"agents/internal/filetree"
	"agents/internal/store"
	"agents/internal/testsupport/testrig"
	"agents/sessions"
	"agents/threads"
)

// shop is a project whose threads a, c and d are finished, each with a branch, and whose thread b is proposed.
type shop struct {
	*state.Handle
	t     *testing.T
	clone string
	// slug is what is listed.
	slug threads.Slug
	// serial makes each change differ from the last.
	serial int
}

func newShop(t *testing.T) *shop {
	s := &shop{Handle: statetest.NewProject(t), t: t, slug: "shop"}
	s.clone = testrig.Repo(t, filepath.Join(testrig.TempDir(t), "shop"))
	s.git("commit", "-q", "--allow-empty", "-m", "Second")
	s.addFinished("a")
	statetest.Save(t, s.Handle, statetest.Thread("b", threads.Proposed))
	s.addFinished("c")
	s.addFinished("d")
	return s
}

func (s *shop) git(args ...string) string { return testrig.Git(s.t, s.clone, args...) }

func (s *shop) addFinished(id threads.ID) {
	branch := "agents/shop/" + string(id)
	head := s.git("rev-parse", "main")
	s.git("branch", branch)

	thread := statetest.Thread(id, threads.Done)
	thread.Checkout = &threads.Checkout{
		Clone: s.clone, Base: "refs/heads/main", Branch: branch, Start: s.git("rev-list", "--max-parents=0", "main"),
	}
	thread.Accepted = &threads.Acceptance{Evidence: "read", Head: head}
	thread.Landed = &threads.Landed{Head: head, Commit: head}
	statetest.Save(s.t, s.Handle, thread)
}

func (s *shop) update(id threads.ID, change func(*threads.Thread)) {
	thread, err := s.Records.Thread(s.t.Context(), id)
	testrig.Must(s.t, err)
	change(thread)
	statetest.Save(s.t, s.Handle, thread)
}

func (s *shop) commitOn(ref string) {
	s.serial++
	s.git("update-ref", ref, s.git("commit-tree", "-p", ref, "-m", fmt.Sprint(s.serial), ref+"^{tree}"))
}

func (s *shop) reportLate() {
	s.serial++
	report := &threads.Report{Status: threads.ReportFailed, Text: fmt.Sprint(s.serial)}
	testrig.Must(s.t, inbox.Post(s.Files.Thread("c").Mailbox(), sessions.Letter{News: threads.News{Report: report}}))
}

func printAll(o state.Observed) ([]byte, error) { return json.Marshal([]any{o.Thread, o.Paused}) }

// list returns the rows, and how many finished threads it had to print.
func (s *shop) list() (rows []byte, printed int) {
	all, err := Rows(s.t.Context(), s.Store, s.slug, func(o state.Observed) ([]byte, error) {
		if o.Finished() {
			printed++
		}
		return printAll(o)
	})
	testrig.Must(s.t, err)
	return bytes.Join(all, lineEnd), printed
}

// listDuring returns the rows of a look in which something happens just after the threads were read.
func (s *shop) listDuring(happen func()) []byte {
	once := sync.OnceFunc(happen)
	rows, err := Rows(s.t.Context(), s.Store, s.slug, func(o state.Observed) ([]byte, error) {
		once()
		return printAll(o)
	})
	testrig.Must(s.t, err)
	return bytes.Join(rows, lineEnd)
}

func (s *shop) awaitKept() {
	s.t.Helper()
	testrig.Eventually(s.t, "the rows are kept", func() bool {
		_, printed := s.list()
		return printed == 0
	})
}

// checkTrue compares the rows with those of a look at every thread.
func (s *shop) checkTrue(after string) {
	s.t.Helper()
	got, _ := s.list()
	board, err := s.Store.Reconcile(s.t.Context(), state.Scope{Project: s.slug})
	testrig.Must(s.t, err)
	rows, err := Printer(printAll).All(board)
	testrig.Must(s.t, err)

	if want := bytes.Join(rows, lineEnd); !bytes.Equal(got, want) {
		s.t.Fatalf("after %s, the rows are\n%s\nwant\n%s", after, got, want)
	}
}

type change struct {
	what string
	make func(*shop)
}

var changes = []change{
	{"nothing", func(*shop) {}},
	{"a commit on a finished branch", func(s *shop) { s.commitOn("refs/heads/agents/shop/c") }},
	{"a commit there that is packed at once", func(s *shop) {
		s.commitOn("refs/heads/agents/shop/a")
		s.git("pack-refs", "--all")
	}},
	{"a commit on the base", func(s *shop) { s.commitOn("refs/heads/main") }},
	{"a reset of the base", func(s *shop) {
		s.git("update-ref", "refs/heads/main", s.git("rev-list", "--max-parents=0", "main"))
	}},
	{"a late report", (*shop).reportLate},
	{"a write to a finished record", func(s *shop) {
		s.update("a", func(t *threads.Thread) { t.Lessons = append(t.Lessons, "more") })
	}},
	{"a thread is archived or comes back", func(s *shop) {
		s.update("d", func(t *threads.Thread) { t.Archived = !t.Archived })
	}},
	{"a thread stops or starts being finished", func(s *shop) {
		s.update("c", func(t *threads.Thread) {
			t.Status = map[threads.Status]threads.Status{threads.Done: threads.Stopped, threads.Stopped: threads.Done}[t.Status]
		})
	}},
	{"a proposal", func(s *shop) {
		s.serial++
		statetest.Save(s.t, s.Handle, statetest.Thread(threads.ID(fmt.Sprint("p", s.serial)), threads.Proposed))
	}},
	{"another finished thread", func(s *shop) {
		s.serial++
		s.addFinished(threads.ID(fmt.Sprint("f", s.serial)))
	}},
	{"a pause or its end", func(s *shop) {
		project := s.Record()
		project.Settings.Paused = !project.Settings.Paused
		testrig.Must(s.t, records.SaveProject(s.t.Context(), s.Store.DB, project))
	}},
	{"a project that is listed first", func(s *shop) {
		s.serial++
		other := s.Store.NewHandle(&records.ProjectRecord{Slug: "attic", Created: store.Now()})
		testrig.Must(s.t, records.SaveProject(s.t.Context(), s.Store.DB, other.Record()))
		thread := statetest.Thread(threads.ID(fmt.Sprint("o", s.serial)), threads.Proposed)
		thread.Project = other.Slug
		statetest.Save(s.t, other, thread)
	}},
	{"a restored store, in which the last write is made anew", func(s *shop) {
		s.serial++
		const rewrite = `UPDATE threads SET record = json_set(record, '$.task', ?)
			WHERE revision = (SELECT max(revision) FROM threads WHERE finished)`
		_, err := s.Store.DB.ExecContext(s.t.Context(), rewrite, fmt.Sprint(s.serial))
		testrig.Must(s.t, err)
	}},
	{"a look at a new commit, for which git was missing", func(s *shop) {
		const ref = "refs/heads/agents/shop/a"
		s.serial++
		s.git("update-ref", ref, s.git("commit-tree", "-m", fmt.Sprint(s.serial), ref+"^{tree}")) // only git can count it
		filetree.Settle(s.clone)

		path := os.Getenv("PATH")
		s.t.Setenv("PATH", "")
		s.list()
		s.t.Setenv("PATH", path)
	}},
	{"a power cut that spoiled the file", func(s *shop) {
		path := lister{store: s.Store, slug: s.slug}.file()
		raw, err := os.ReadFile(path)
		testrig.Must(s.t, err)
		clear(raw[len(raw)-20:])
		testrig.Write(s.t, path, string(raw))
	}},
}

func TestKeptRowsAreThoseOfAWholeLookAfterAnyChange(t *testing.T) {
	for seed, slug := range []threads.Slug{"shop", ""} {
		s := newShop(t)
		s.slug = slug
		mixed := slices.Concat(changes, changes)
		rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(mixed), func(i, j int) {
			mixed[i], mixed[j] = mixed[j], mixed[i]
		})

		for _, c := range slices.Concat(changes, mixed) {
			s.awaitKept()
			c.make(s)
			s.checkTrue(c.what)
		}
	}
}

func TestTheWorkOfOtherThreadsLeavesTheRowsKept(t *testing.T) {
	s := newShop(t)
	filetree.Settle(s.clone) // or a file might be too new to be watched apart from its folder
	s.awaitKept()

	s.git("branch", "agents/shop/b")
	s.commitOn("refs/heads/agents/shop/b")
	testrig.Must(t, inbox.PostEvent(s.Files.Thread("b").Mailbox(), inbox.Event{Kind: "note", Text: "hello"}))
	statetest.Save(t, s.Handle, statetest.Thread("e", threads.Proposed))

	if _, printed := s.list(); printed > 0 {
		t.Errorf("%d finished threads were printed again", printed)
	}
	s.checkTrue("their work")
}

func TestAChangeInTheMiddleOfALookShowsInTheNext(t *testing.T) {
	s := newShop(t)
	for _, c := range changes[:len(changes)-1] { // the last needs the file
		for _, kept := range []bool{true, false} {
			s.awaitKept()
			if !kept {
				testrig.Must(t, os.Remove(lister{store: s.Store, slug: s.slug}.file()))
			}
			s.listDuring(func() { c.make(s) })
			s.checkTrue(c.what)
		}
	}
}

func TestAThreadThatFinishesAsAnotherReopensIsListedOnce(t *testing.T) {
	s := newShop(t)
	s.awaitKept()

	rows := s.listDuring(func() {
		s.addFinished("b")
		s.update("c", func(t *threads.Thread) { t.Status = threads.Stopped })
	})

	if want, _ := s.list(); !bytes.Equal(rows, want) {
		t.Errorf("the rows are\n%s\nwant\n%s", rows, want)
	}
}

func TestACopyOfTheStateFolderSeesItsOwnLetters(t *testing.T) {
	s := newShop(t)
	s.awaitKept()

	home := config.Home{State: testrig.TempDir(t)}
	testrig.Must(t, os.CopyFS(home.State, os.DirFS(s.Home.State)))
	s.Handle = statetest.Open(t, home, s.Caller).NewHandle(s.Record())
	s.reportLate()

	s.checkTrue("a letter in the copy")
}

func TestAnUpgradeOfTheProgramDropsTheRows(t *testing.T) {
	s := newShop(t)
	s.awaitKept()

	program, err := os.Executable()
	testrig.Must(t, err)
	testrig.Must(t, os.Chtimes(program, time.Time{}, time.Now()))

	if _, printed := s.list(); printed != 3 {
		t.Errorf("%d of 3 finished threads were printed anew", printed)
	}
}

func TestNoRowsAreKeptWhereAChangeCouldGoUnnoticed(t *testing.T) {
	for _, c := range []change{
		{"the base names another ref", func(s *shop) {
			s.git("branch", "trunk")
			s.git("symbolic-ref", "refs/heads/main", "refs/heads/trunk")
		}},
		{"a thread is on another machine", func(s *shop) {
			s.update("a", func(t *threads.Thread) { t.Machine = "unknown" })
		}},
		{"a run is not closed", func(s *shop) {
			s.update("a", func(t *threads.Thread) { t.Run = &threads.Run{Token: "x", Socket: s.Caller.Socket} })
		}},
		{"the caller only looks", func(s *shop) { s.Store.LooksOnly = true }},
	} {
		s := newShop(t)
		c.make(s)
		s.list() // records where the branches stand
		s.list()

		if _, err := os.Stat(lister{store: s.Store, slug: s.slug}.file()); err == nil {
			t.Errorf("rows are kept though %s", c.what)
		}
	}
}

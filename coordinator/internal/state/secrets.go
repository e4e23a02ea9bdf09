package state

import (
	"database/sql"
	"errors"

	"agents/coordinator/internal/records"
	"agents/internal/redact"
	"agents/sessions"
	"agents/threads"
)

// Redactor hides the secrets that the project's runs and its runner were given, those in its repositories' env files,
// and those of the caller. A transaction applies it to every event, receipt and letter by itself. Use it for other
// text that is stored or sent on, and before any clipping.
func (r *Records) Redactor() *redact.Redactor {
	var files []string
	for _, repo := range r.Project().Repos {
		files = append(files, redact.EnvFiles(repo.Path)...)
	}
	return redact.New(r.caller.Env, files...).Load(threads.SecretDigests(r.files.Home, r.files.Slug))
}

// Redact hides the secrets in a text that the transaction is about to store.
func (tx *Tx) Redact(text string) string {
	if text == "" {
		return ""
	}
	return tx.secrets().Text(text)
}

func (tx *Tx) secrets() *redact.Redactor {
	if tx.redactor == nil {
		tx.redactor = tx.records.Redactor()
	}
	return tx.redactor
}

// redactLetters hides what their writers, who may be on another machine, could not know to be secret.
func (tx *Tx) redactLetters(letters []sessions.Letter) {
	for i := range letters {
		letters[i].News = letters[i].News.Redacted(tx.secrets())
		if event := letters[i].Event; event != nil {
			event.Key = tx.secrets().Key(event.Key)
		}
	}
}

// RedactBrief hides the secrets in the stored brief of a thread that is being archived.
func (tx *Tx) RedactBrief(id threads.ID) error {
	brief, err := records.Brief(tx.ctx, tx.DB, tx.files.Slug, id)
	if errors.Is(err, sql.ErrNoRows) { // a revert has none
		return nil
	}
	if err != nil {
		return err
	}

	hidden := tx.Redact(brief)
	if hidden == brief {
		return nil
	}
	return records.OverwriteBrief(tx.ctx, tx.DB, tx.files.Slug, id, hidden)
}

package coordinator

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"agents/internal/fault"
	"agents/internal/text"
)

const defaultSchedule = "@every 5m"

// Schedule is when the scheduler ticks.
type Schedule struct {
	cron.Schedule
	Spec string
}

// ParseSchedule reads a cron line, a word such as @hourly, or a length of time with or without @every.
func ParseSchedule(spec string) (Schedule, error) {
	spec = strings.Join(strings.Fields(text.Decode([]byte(spec))), " ")
	if _, err := time.ParseDuration(spec); err == nil {
		spec = "@every " + spec
	}
	invalid := func(why string) (Schedule, error) {
		return Schedule{}, fault.New(fault.InvalidInput, "--every %q is not a schedule: %s", text.Clip(spec, 200), text.Clip(why, 200)).
			WithFix(`write "@every 5m", or a cron line of five fields (minute, hour, day, month, weekday) such as "*/10 * * * *"`)
	}
	if length, ok := strings.CutPrefix(spec, "@every "); ok {
		if d, err := time.ParseDuration(length); err == nil && d < time.Second { // the parser would make it one second
			return invalid("the shortest is 1s")
		}
	}
	if strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") { // the parser would panic
		return invalid("nothing follows the time zone")
	}
	parsed, err := cron.ParseStandard(spec)
	switch {
	case err != nil:
		return invalid(err.Error())
	case parsed.Next(time.Now()).IsZero():
		return invalid("that time never comes")
	}
	return Schedule{Schedule: parsed, Spec: spec}, nil
}

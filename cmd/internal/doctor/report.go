package doctor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"panemesh/api"
)

const maxEvidence = 32 << 10

// private lists what a report must not hold. What a pattern's first group matches stays.
var private = []string{
	`()-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z)`,
	`(?i)((?:authorization|cookie)["']?\s*[:=]\s*)[^\r\n]+`,
	`(?i)((?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|auth|access|private|secret)[_-]?key|_key)["']?\s*[:=]\s*)(?:"[^"\n]*"|'[^'\n]*'|\S+)`,
	`(?i)(\bbearer\s+|--(?:token|password|secret|api-?key|auth-?key)\s+)\S+`,
	`(://)[^/\s:@]+:[^/\s]+@`,
	`()\b(?:tskey-|hskey-|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|AKIA|ASIA|AIza|eyJ)[\w.-]{10,}`,
	`(https?://\S+?/(?:a|register|auth)/)\S+`,
	`()[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b`,
	`()\b[\w.-]+\.ts\.net\b`,
	`()\b100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.\d+\.\d+\b|\bfd7a:115c:a1e0[0-9a-f:]+`,
	`(/(?:home|Users)/)[^/\s]+`,
}

// redact removes secrets and what identifies the user, and counts them.
func redact(text, home string) (string, int) {
	const mark = "[redacted]"
	count := 0
	if len(home) > 1 {
		count, text = strings.Count(text, home), strings.ReplaceAll(text, home, "~")
	}
	for _, pattern := range private {
		re := regexp.MustCompile(pattern)
		for _, match := range re.FindAllString(text, -1) {
			if !strings.HasSuffix(match, mark) {
				count++
			}
		}
		text = re.ReplaceAllString(text, "${1}"+mark)
	}
	return text, count
}

// Write saves a redacted report in a private temporary file.
func Write(c *api.Checkup, title, evidence, home, repository string) (*api.DoctorReport, error) {
	r := new(api.DoctorReport)
	clean := func(text string) string {
		text, n := redact(text, home)
		r.RedactionCount += n
		return text
	}
	r.Title = clean(cmp.Or(title, "A problem with runpane"))
	// It is cut afterwards, since half a secret would not be recognised.
	if evidence = clean(evidence); len(evidence) > maxEvidence {
		const cut = "\n[cut]"
		evidence = strings.ToValidUTF8(evidence[:maxEvidence-len(cut)], "") + cut
	}
	var found strings.Builder
	for _, f := range c.Findings {
		fmt.Fprintf(&found, "%-7s %s: %s\n", f.Level, f.Name, f.Message)
	}
	text := fmt.Sprintf("## What happened\n\n%s\n## runpane %s on %s/%s\n\n%s",
		quoted(evidence), c.Wrapper.Version, c.Platform.OS, c.Platform.Arch, quoted(clean(found.String()+c.Log)))
	file, err := os.CreateTemp("", "runpane-report-*.md")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(text)
	r.Path, r.SHA256 = file.Name(), fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	r.ProposedCommand = "gh"
	for _, word := range filing(r, cmp.Or(repository, "OWNER/NAME")) {
		if regexp.MustCompile(`[^\w./-]`).MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		r.ProposedCommand += " " + word
	}
	return r, errors.Join(err, file.Close())
}

// quoted makes a block of code that no text can end.
func quoted(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ") + "\n"
}

func filing(r *api.DoctorReport, repository string) []string {
	return []string{"issue", "create", "--repo", repository, "--title", r.Title, "--body-file", r.Path}
}

// File makes one issue of a report, and notes in it how that went.
func File(ctx context.Context, r *api.DoctorReport, repository string) {
	if repository == "" {
		r.Error = "it was not filed, because the setting doctor.repository names no repository"
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var complaints strings.Builder
	gh := exec.CommandContext(ctx, "gh", filing(r, repository)...)
	gh.Stderr, gh.WaitDelay = &complaints, time.Second
	output, err := gh.Output()
	if r.Filed = err == nil; r.Filed {
		r.IssueURL = strings.TrimSpace(string(output))
		return
	}
	r.Error = "gh failed: " + cmp.Or(strings.TrimSpace(complaints.String()), err.Error())
	if strings.Count(repository, "/") == 1 {
		repository = "github.com/" + repository
	}
	r.FallbackURL = "https://" + strings.TrimPrefix(repository, "https://") + "/issues/new"
}

package catalog

import (
	"path"
	"slices"
	"strings"

	"panemesh/api"
	"panemesh/internal/lazy"
	"panemesh/term/screen"
)

// ByApp returns the agent that gives itself this name in OSC 7501, or nil.
func (c *Catalog) ByApp(app string) *Entry {
	return c.find(func(e *Entry) bool { return slices.Contains(e.Apps, app) })
}

// ByScreen returns the agent that is unmistakably drawing this screen, or nil.
// Its name in the text is not enough: one of its rules must match too.
func (c *Catalog) ByScreen(t *screen.Terminal) *Entry {
	rows := rowsOf(t)
	text := joinRows(rows)
	return c.find(func(e *Entry) bool { return e.read(t, rows).State != api.Unknown && e.Sign.match(text) })
}

// ByProcess returns the agent that a command line runs, or nil. It sees through
// interpreters and launchers such as node, sh -c, env and npx.
func (c *Catalog) ByProcess(argv []string) *Entry {
	program, interpreted := unwrap(argv)
	if program == "" {
		return nil
	}
	name := programName(program)
	return c.find(func(e *Entry) bool {
		return e.Path.match(program) || slices.ContainsFunc(e.Programs, func(p string) bool {
			if p == commonName && e.Path.set() {
				return path.Base(program) == p && (installed(program) && !interpreted || slices.ContainsFunc(argv, e.Path.match))
			}
			return programName(p) == name
		})
	})
}

// commonName is that of Cursor's program, and of many a project's own script.
const commonName = "agent"

// installed reports whether a program is named as a command on the PATH is.
func installed(program string) bool {
	dir, _ := path.Split(program)
	return dir == "" || path.IsAbs(dir) && path.Base(dir) == "bin"
}

func (c *Catalog) find(is func(*Entry) bool) *Entry {
	for _, name := range c.names {
		if is(c.entries[name]) {
			return c.entries[name]
		}
	}
	return nil
}

var (
	// Both are launchers. An interpreter runs a script or a package, rather than a command.
	interpreter = lazy.Regexp(`^(node|nodejs|bun|deno|python[\d.]*|npx|bunx|npm|pnpm|yarn|uvx)$`)
	launcher    = lazy.Regexp(`^((ba|da|z|k|fi)?sh|env|exec|command|nice|nohup)$`)
	assignment  = lazy.Regexp(`^\w+=`)
	nameSuffix  = lazy.Regexp(`(\.(exe|js|mjs|cjs|ts|py|sh)|@[^@]*)$`)

	// The launchers' subcommands, and their flags whose value is the next argument.
	launcherVerbs = []string{"run", "dlx", "x"}
	valueFlags    = []string{"-r", "--require", "--import", "--loader", "-u", "-n", "-a", "-C"}
)

// unwrap returns the first argument that is neither a launcher nor meant for one, and whether an interpreter runs it.
func unwrap(argv []string) (program string, interpreted bool) {
	for launched := false; len(argv) > 0; {
		arg := argv[0]
		argv = argv[1:]
		switch {
		case interpreter().MatchString(path.Base(arg)):
			launched, interpreted = true, true
		case launcher().MatchString(path.Base(arg)):
			launched = true
		case assignment().MatchString(arg):
		case !launched:
			// A program that sets its title leaves all its words in the first argument.
			if words := strings.Fields(arg); len(words) > 1 && !strings.Contains(words[0], "/") {
				argv = words
				continue
			}
			return arg, false
		case (arg == "-c" || arg == "-lc" || arg == "-ic") && len(argv) > 0:
			argv = strings.Fields(argv[0])
		case slices.Contains(valueFlags, arg) && len(argv) > 0:
			argv = argv[1:]
		case !strings.HasPrefix(arg, "-") && !slices.Contains(launcherVerbs, arg):
			return arg, interpreted
		}
	}
	return "", false
}

func programName(file string) string { return nameSuffix().ReplaceAllString(path.Base(file), "") }

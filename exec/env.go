package exec

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"panemesh/api"
)

// Getenv returns the value of key in env, or "" when it has none.
func Getenv(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if name, value, _ := strings.Cut(entry, "="); name == key {
			return value
		}
	}
	return ""
}

// Setenv returns a copy of env in which key has the value.
func Setenv(env []string, key, value string) []string {
	return append(without(env, key), key+"="+value)
}

// without returns a copy of env that lacks the names. A name that ends in * is a prefix.
func without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(names, func(name string) bool {
			prefix, open := strings.CutSuffix(name, "*")
			return key == name || open && strings.HasPrefix(key, prefix)
		})
	})
}

// LookPath finds a program on the PATH of env. A name with a slash stands for
// itself. Relative entries of PATH are skipped: the daemon's directory means nothing.
func LookPath(env []string, name string) (string, error) {
	if strings.Contains(name, "/") {
		if !executable(name) {
			return "", api.Errorf(api.CodeNotFound, "%s is not a program that can be run", name)
		}
		return name, nil
	}
	for _, dir := range filepath.SplitList(Getenv(env, "PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && executable(path) {
			return path, nil
		}
	}
	return "", api.Errorf(api.CodeNotFound, "%s is not on the PATH of your login shell", name).
		WithNext("install it, or add its folder to PATH in your profile and run `runpane shell reload`")
}

func executable(path string) bool {
	const mayExecute = 1
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && syscall.Access(path, mayExecute) == nil
}

// Quote joins words into a line that sh, bash, zsh and fish split into the same words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		// A leading = names a program in zsh, and a first word with one is an assignment.
		if word == "" || strings.Trim(word, plain) != "" || word[0] == '=' || i == 0 && strings.Contains(word, "=") {
			quoted[i] = "'" + escapes.Replace(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@"

// A backslash goes outside the quotes because fish reads escapes inside them.
var escapes = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)

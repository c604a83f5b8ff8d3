package docs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// Hit is a page with the passage that best fits a query.
type Hit struct {
	Page
	Excerpt string
	score   float64
}

// Search returns the pages that hold any word of the query, the best first, by BM25.
func Search(pages []Page, query string) []Hit {
	const saturation, lengthWeight, titleWeight = 1.2, 0.5, 1.5
	bodies, total := make([][]string, len(pages)), 0
	for i, page := range pages {
		bodies[i] = stems(page.Text)
		total += len(bodies[i])
	}
	rarity := map[string]float64{}
	for _, term := range stems(query) {
		holders := 0.5
		for _, body := range bodies {
			if slices.Contains(body, term) {
				holders++
			}
		}
		rarity[term] = math.Log(float64(len(pages)+1) / holders)
	}
	var hits []Hit
	for i, page := range pages {
		counts := map[string]float64{}
		for _, word := range bodies[i] {
			if rarity[word] > 0 {
				counts[word]++
			}
		}
		score := titleWeight * weigh(page.Title, rarity)
		length := 1 - lengthWeight + lengthWeight*float64(len(bodies[i])*len(pages))/float64(total)
		for term, n := range counts {
			score += rarity[term] * n * (saturation + 1) / (n + saturation*length)
		}
		if score > 0 {
			// Rounded, so that the order of the sum cannot break a tie.
			hits = append(hits, Hit{page, excerpt(page.Text, rarity), math.Round(score * 1e6)})
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.score, a.score) })
	return hits
}

// weigh adds up the rarity of the query's words that a text holds.
func weigh(text string, rarity map[string]float64) (sum float64) {
	for _, word := range slices.Compact(slices.Sorted(slices.Values(stems(text)))) {
		sum += rarity[word]
	}
	return sum
}

// stems splits a text into words, less the endings that tell "archived" from "archives".
func stems(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		for _, ending := range []string{"s", "ing", "ed", "e"} {
			if stem, ok := strings.CutSuffix(word, ending); ok && len(stem) > 2 {
				word = stem
			}
		}
		words[i] = word
	}
	return words
}

// excerpt starts at the line that fits best.
func excerpt(text string, rarity map[string]float64) string {
	const longest = 240
	start, offset, best := 0, 0, 0.0
	for line := range strings.Lines(text) {
		if weight := weigh(line, rarity); weight > best {
			start, best = offset, weight
		}
		offset += len(line)
	}
	passage := []rune(strings.Join(strings.Fields(text[start:]), " "))
	if len(passage) > longest {
		passage = append(passage[:longest-1], '…')
	}
	return string(passage)
}

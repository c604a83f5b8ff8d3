package api

import "context"

type bulkKey struct{}

// WithBulk says that a call made with the context carries about so many bytes, for which a slow link is made wider.
func WithBulk(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, bulkKey{}, bytes)
}

// BulkOf returns what WithBulk was given, or 0.
func BulkOf(ctx context.Context) int64 {
	bytes, _ := ctx.Value(bulkKey{}).(int64)
	return bytes
}

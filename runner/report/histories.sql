-- Means over the items' last requests. Ratios are computed from totals, not averaged.
SELECT
    point,
    avg(COLUMNS('^(events|included|dropped_.*|artifacts|budget_use|triples|terms|communities|marked_revoked)$')),
    avg(quarantined) AS quarantined,
    sum(facts['raw_bytes']) / nullif(sum(facts['summary_bytes']), 0) AS compaction,
    sum(prompt_tokens) / nullif(sum(plain_tokens), 0) - 1 AS against_plain,
    sum(facts['logged_tokens']) / nullif(sum(facts['counted_tokens']), 0) AS logged_ratio,
    avg(facts['newest_survival']) AS newest_survival
FROM histories
GROUP BY point
ORDER BY point

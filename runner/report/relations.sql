-- For task=calls: a row for each arm and relation. Items with empty gold are counted separately.
SELECT
    point,
    tags['relation'] AS relation,
    count(DISTINCT item) FILTER (recall IS NOT NULL) AS with_gold,
    count(DISTINCT item) FILTER (recall IS NULL) AS without_gold,
    avg(COLUMNS(['recall', 'precision', 'f1', 'abstained'])),
    avg(if(first_request_tokens IS NULL, context_tokens, est_tokens)) AS context_tokens
FROM results
WHERE gold_symbols IS NOT NULL
GROUP BY point, relation
ORDER BY point, list_position(['callers', 'callees', 'impact'], relation);

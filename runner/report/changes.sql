-- Each rescued or hurt item, with what the first trial of both arms returned.
CREATE OR REPLACE MACRO report_changes(max_items, max_characters) AS TABLE
WITH changed AS (
    SELECT point, baseline_point, 'hurt' AS change, unnest(hurt_items[:max_items]) AS item FROM verdicts
    UNION ALL
    SELECT point, baseline_point, 'rescued', unnest(rescued_items[:max_items]) FROM verdicts
),
answers AS (
    SELECT
        r.point, r.item, r.query, r.gold_spans,
        {
            'status': r.status, 'error': r.error, 'hits': r.hits, 'tokens': r.context_tokens,
            'evidence': r.evidence, 'acc_at_1': r.acc_at_1, 'recall_at_10': r.recall_at_10,
            'text': left(c.text, max_characters), 'characters': c.characters
        } AS answer
    FROM results AS r LEFT JOIN contexts AS c USING (position, item)
    WHERE r.trial = 1 AND r.item IN (SELECT item FROM changed)
)
SELECT x.point, x.change, x.item, c.query, c.gold_spans, b.answer AS baseline, c.answer AS candidate
FROM changed AS x
JOIN answers AS c ON c.point = x.point AND c.item = x.item
JOIN answers AS b ON b.point = x.baseline_point AND b.item = x.item
ORDER BY x.point, x.change, x.item;

-- 1 if the item was answered. Hits with no text do not count, since they do not even tell the agent where to look.
CREATE MACRO answered(status, ranked, digest) AS
    (NOT is_failure(status) AND (len(ranked) = 0 OR digest <> sha256('')))::DOUBLE;

-- The gate's input: for each point and metric, one value per item, averaged over the trials.
-- A strict metric that any trial lacks is unknown for the item, so that good trials cannot hide empty ones.
CREATE MACRO point_scores(run_id, metrics, strict_metrics) AS TABLE
WITH by_item AS (
    SELECT
        p.point, m.metric, i.item, i.cluster, min(i.position) AS position,
        if(list_contains(strict_metrics, m.metric),
            strict_sum(coalesce(s.value, CASE m.metric
                WHEN 'cost_usd' THEN u.cost_usd WHEN 'est_cached_usd' THEN u.est_cached_usd ELSE u.est_cost_usd
            END)) / count(*),
            avg(if(m.metric = 'answered', answered(i.status, i.ranked, i.context_sha256), s.value))) AS score
    FROM pins AS p
    JOIN item_rows AS i USING (cell)
    CROSS JOIN (SELECT unnest(metrics) AS metric) AS m
    LEFT JOIN score_rows AS s ON s.cell = i.cell AND s.item = i.item AND s.metric = m.metric
    LEFT JOIN item_costs AS u
        ON u.run = p.run AND u.position = p.position AND u.item = i.item AND m.metric LIKE '%usd'
    WHERE p.run = run_id
    GROUP BY p.point, m.metric, i.item, i.cluster
)
SELECT
    point,
    metric,
    list(item ORDER BY position) AS items,
    list(cluster ORDER BY position) AS clusters,
    list(score ORDER BY position) AS scores
FROM by_item
GROUP BY point, metric;

-- The cost of the model requests made while indexing, which belong to no item.
CREATE MACRO setup_costs(run_id) AS TABLE
SELECT
    point,
    strict_sum(est_total) / count(DISTINCT position) AS est_tokens,
    strict_sum(billed_total) / count(DISTINCT position) AS billed_tokens,
    strict_sum(cost_usd) / count(DISTINCT position) AS cost_usd,
    strict_sum(est_cost_usd) / count(DISTINCT position) AS est_cost_usd
FROM charges
WHERE run = run_id AND item IS NULL
GROUP BY point;

-- Each item's dollars, for the points that have a few requests without usage, as when a stream breaks off.
-- Such a request counts as an average one of its conversation, or else of its cell.
CREATE MACRO completed_bills(run_id, max_share) AS TABLE
WITH completed AS (
    SELECT
        point, position, item, billed_total IS NULL AS is_unknown,
        if(is_unknown,
            coalesce(avg(cost_usd) OVER (PARTITION BY position, item), avg(cost_usd) OVER (PARTITION BY position)),
            cost_usd) AS usd,
        avg(is_unknown::INT) OVER (PARTITION BY point) AS share_unknown
    FROM charges
    WHERE run = run_id AND item IS NOT NULL
)
SELECT point, item, strict_sum(usd) / count(DISTINCT position) AS usd, count(*) FILTER (is_unknown) AS unknown
FROM completed
WHERE share_unknown > 0 AND share_unknown <= max_share
GROUP BY point, item;

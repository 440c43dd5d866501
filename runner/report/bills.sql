-- Each point's bill, averaged over its trials. A figure is NULL if any trial lacks it.
SELECT
    point,
    list_sort(list_distinct(flatten(list(served_models)))) AS served_models,
    list_sort(list_distinct(flatten(list(priced_as)))) AS priced_as,
    if(
        count(COLUMNS('^(est_.*|billed_.*|items|requests|without_usage|cost_usd)$')) = count(*),
        avg(COLUMNS('^(est_.*|billed_.*|items|requests|without_usage|cost_usd)$')),
        NULL
    ) AS "\1"
FROM bill
GROUP BY point
ORDER BY point

{#- DuckDB -#}
SELECT d.town, sum(r.fare) AS fares  
FROM {{ ref('src_rides') }} r
JOIN {{ref("docks")}} d USING (dock)
GROUP BY 1;

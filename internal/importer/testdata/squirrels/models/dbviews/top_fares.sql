SELECT dock, max(fare) AS fare FROM {{ source("src_rides") }} GROUP BY dock

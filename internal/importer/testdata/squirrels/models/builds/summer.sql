SELECT * FROM {{ ref("src_rides") }} WHERE {{ in_season() }}

CREATE TABLE customers (
  id      int PRIMARY KEY,
  name    text NOT NULL,
  country text NOT NULL
);
CREATE TABLE orders (
  id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  amount      numeric(10, 2) NOT NULL,
  updated_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON orders (updated_at);

INSERT INTO customers
SELECT n, 'Customer ' || n, (ARRAY['DE', 'FR', 'GB', 'JP', 'US'])[1 + n % 5]
FROM generate_series(1, 500) n;

INSERT INTO orders (customer_id, amount, updated_at)
SELECT 1 + n % 500, 5 + n % 9973 / 100.0, now() - (50000 - n) * interval '1 minute'
FROM generate_series(1, 50000) n;

-- The demo's shop: 100 customers and 1,000 orders.
CREATE DATABASE shop;
USE shop;

CREATE TABLE customers (
  id INT PRIMARY KEY,
  name VARCHAR(60) NOT NULL,
  city VARCHAR(60)
);

CREATE TABLE orders (
  id BIGINT PRIMARY KEY AUTO_INCREMENT,
  customer_id INT NOT NULL,
  status ENUM('new','paid','shipped') NOT NULL DEFAULT 'new',
  total DECIMAL(10,2) NOT NULL,
  placed_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);

INSERT INTO customers
WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < 100)
SELECT n, CONCAT(ELT(1+n%4, 'Bakery', 'Café', 'Florist', 'Smørrebrød'), ' ', CHAR(65+n%26 USING ascii), '.'),
  ELT(1+n%5, 'Zürich', '上海', 'São Paulo', 'Lagos', NULL)
FROM s;

INSERT INTO orders
WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n < 1000)
SELECT n, 1+n%100, 1+n%3, 5 + CRC32(n)%20000/100, NOW() - INTERVAL 1000-n HOUR
FROM s;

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

CREATE VIEW digits AS
SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4
UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9;

INSERT INTO customers
SELECT n, CONCAT(ELT(1+n%4, 'Bakery', 'Café', 'Florist', 'Smørrebrød'), ' ', CHAR(65+n%26 USING ascii), '.'),
  ELT(1+n%5, 'Zürich', '上海', 'São Paulo', 'Lagos', NULL)
FROM (SELECT 1 + tens.d*10 + ones.d n FROM digits tens, digits ones) s;

INSERT INTO orders
SELECT n, 1+n%100, 1+n%3, 5 + CRC32(n)%20000/100, NOW() - INTERVAL 1000-n HOUR
FROM (SELECT d*100 + id n FROM digits, customers) s;

DROP VIEW digits;

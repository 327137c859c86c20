-- Statements in the manner of Rails, Django, Laravel and mysqldump, with constant defaults for the old rows.
-- @no-recopy
CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(10), b VARCHAR(10));
CREATE TABLE bag (a INT, b INT);
INSERT INTO t VALUES (1,'left','right');
INSERT INTO bag VALUES (1,1), (1,2);
-- @sync
CREATE TABLE IF NOT EXISTS t (other INT);
ALTER TABLE `t` ADD `admin` tinyint(1) DEFAULT FALSE NOT NULL, ADD `price` decimal(6,2) DEFAULT '1.5';
ALTER TABLE `t` ADD COLUMN `state` varchar(20) DEFAULT 'new' NOT NULL;
ALTER TABLE `t` ALTER COLUMN `state` DROP DEFAULT;
alter table `t` add `born` date not null default '2031-04-05' after `id`;
alter table `t` add unique `t_a_unique`(`a`);
SET SESSION sql_mode='ANSI_QUOTES,STRICT_TRANS_TABLES';
ALTER TABLE "t" CHANGE "a" "b" VARCHAR(20), CHANGE "b" "a" TEXT;
INSERT INTO t (id,a,b,state) VALUES (2,'x','y','old');
ALTER TABLE bag DROP b, ADD c INT DEFAULT 7;
DELETE FROM bag LIMIT 1;

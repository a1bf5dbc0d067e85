-- Each key begins with the column by which the application finds the rows.

CREATE TABLE IF NOT EXISTS teams (
  id   BIGINT AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(50) NOT NULL UNIQUE
);

CREATE TABLE IF NOT EXISTS fixtures (
  id         BIGINT AUTO_INCREMENT PRIMARY KEY,
  season     YEAR NOT NULL,
  kickoff    DATETIME NOT NULL,
  home_id    BIGINT NOT NULL,
  away_id    BIGINT NOT NULL,
  home_goals TINYINT UNSIGNED,
  away_goals TINYINT UNSIGNED,
  KEY (season, kickoff),
  FOREIGN KEY (home_id) REFERENCES teams (id),
  FOREIGN KEY (away_id) REFERENCES teams (id),
  CHECK (home_id <> away_id)
);

-- A fixture's predictions are one partition, and so one Query.
CREATE TABLE IF NOT EXISTS predictions (
  fixture_id BIGINT,
  player     VARCHAR(50),
  home_goals TINYINT UNSIGNED NOT NULL,
  away_goals TINYINT UNSIGNED NOT NULL,
  PRIMARY KEY (fixture_id, player),
  FOREIGN KEY (fixture_id) REFERENCES fixtures (id) ON DELETE CASCADE
);

// Uses a server as a Node program would: node client.js PORT PASSWORD.
const assert = require('node:assert/strict');
const mysql = require('mysql2/promise');

async function main([port, password]) {
  const db = await mysql.createConnection({
    host: '127.0.0.1', port, user: 'root', password, database: 'shop', multipleStatements: true, timezone: 'Z',
  });
  await db.query(`CREATE TABLE goods (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, price DECIMAL(8,2),
    weight DOUBLE, fresh BOOLEAN, tags JSON, photo BLOB, seen DATETIME(3))`);

  const rest = {
    price: '9.50', weight: 0.25, fresh: 1, tags: { a: ['é'] }, photo: Buffer.from([255, 0]), seen: new Date('2020-01-02T03:04:05.678Z'),
  };
  const insert = 'INSERT INTO goods VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)';
  // query speaks the text protocol, and execute the binary one.
  for (const method of ['query', 'execute']) {
    const name = `${method} 🐝`;
    const values = [name, rest.price, rest.weight, true, JSON.stringify(rest.tags), rest.photo, rest.seen];
    const [{ insertId, affectedRows }] = await db[method](insert, values);
    assert.equal(affectedRows, 1);
    const [rows] = await db[method]('SELECT * FROM goods WHERE id = ? LIMIT ?', [insertId, 5]);
    assert.deepEqual(rows, [{ id: insertId, name, ...rest }]);
    await assert.rejects(db[method](insert, values), { code: 'ER_DUP_ENTRY', sqlState: '23000' });
  }

  await db.beginTransaction();
  await db.execute('DELETE FROM goods WHERE id = ?', [1]);
  await db.rollback();
  const [results] = await db.query('SELECT COUNT(*) n FROM goods WHERE id = 1; SELECT @kept := 2 n');
  assert.deepEqual(results, [[{ n: 1 }], [{ n: 2 }]]);

  await db.reset();
  assert.deepEqual((await db.query('SELECT @kept kept, DATABASE() db'))[0], [{ kept: null, db: 'shop' }]);
  await db.end();
  console.log('passed');
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});

import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDateTime;
import java.util.*;

/** Uses a server as a Java program would: java Client.java PORT PASSWORD. */
public class Client {
    public static void main(String[] args) throws SQLException {
        for (boolean onServer : new boolean[] {false, true}) {
            String url = "jdbc:mariadb://127.0.0.1:" + args[0] + "/shop?useServerPrepStmts=" + onServer;
            try (Connection db = DriverManager.getConnection(url, "root", args[1]); Statement sql = db.createStatement()) {
                sql.execute("CREATE TABLE goods (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, price DECIMAL(8,2),"
                        + " fresh BOOLEAN, photo BLOB, seen DATETIME(3))");
                values(db);
                transactions(db, sql);
                expect(List.of("id", "name", "price", "fresh", "photo", "seen"),
                        column(db.getMetaData().getColumns("shop", null, "goods", "%"), "COLUMN_NAME"));
                expect(List.of("id"), column(db.getMetaData().getPrimaryKeys("shop", null, "goods"), "COLUMN_NAME"));
                sql.execute("DROP TABLE goods");
            }
        }
        System.out.println("passed");
    }

    static void values(Connection db) throws SQLException {
        Object[] row = {"Zo\u00eb", new BigDecimal("9.50"), true, new byte[] {-1, 0}, Timestamp.valueOf(LocalDateTime.of(2020, 1, 2, 3, 4, 5, 678_000_000))};
        PreparedStatement insert = db.prepareStatement("INSERT INTO goods VALUES (NULL, ?, ?, ?, ?, ?)", Statement.RETURN_GENERATED_KEYS);
        for (int i = 0; i < row.length; i++) {
            insert.setObject(i + 1, row[i]);
        }
        expect(1, insert.executeUpdate());
        expect(List.of("1"), column(insert.getGeneratedKeys(), "insert_id"));
        try {
            insert.executeUpdate();
            throw new AssertionError("a duplicate was stored");
        } catch (SQLIntegrityConstraintViolationException duplicate) {
            expect(1062, duplicate.getErrorCode());
        }

        PreparedStatement select = db.prepareStatement("SELECT name, price, fresh, photo, seen FROM goods WHERE id = ?");
        select.setInt(1, 1);
        ResultSet found = select.executeQuery();
        found.next();
        for (int i = 0; i < row.length; i++) {
            expect(row[i], found.getObject(i + 1));
        }
        ResultSetMetaData shape = found.getMetaData();
        expect(List.of(20, 8, 2), List.of(shape.getColumnDisplaySize(1), shape.getPrecision(2), shape.getScale(2)));
    }

    static void transactions(Connection db, Statement sql) throws SQLException {
        db.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
        db.setAutoCommit(false);
        PreparedStatement insert = db.prepareStatement("INSERT INTO goods (id) VALUES (?)");
        for (int id = 11; id <= 13; id++) {
            insert.setInt(1, id);
            insert.addBatch();
        }
        insert.executeBatch();
        db.commit();
        sql.executeUpdate("DELETE FROM goods WHERE id = 12");
        db.rollback();
        db.setAutoCommit(true);
        expect(List.of("11", "12", "13"), column(sql.executeQuery("SELECT id FROM goods WHERE id IN (11, 12, 13) ORDER BY id"), "id"));
    }

    static List<String> column(ResultSet rows, String name) throws SQLException {
        List<String> values = new ArrayList<>();
        while (rows.next()) {
            values.add(rows.getString(name));
        }
        return values;
    }

    static void expect(Object want, Object got) {
        if (!Objects.deepEquals(want, got)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }
}

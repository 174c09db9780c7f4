package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.pagehelper.Page;
import com.github.pagehelper.PageHelper;
import com.github.pagehelper.PageInterceptor;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.datasource.unpooled.UnpooledDataSource;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.LocalCacheScope;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A back-office list page as MyBatis and PageHelper send it: {@code count(0)}, then {@code LIMIT ?,
 * ?}.
 */
class MyBatisIT {
  private static final int ROWS = 48_000;
  private static final int MATCHING = ROWS / 2 * 9 / 10;
  private static final int PAGE_SIZE = 20;

  /** A count by scanning reads all 48,000. */
  private static final int MOST_ROWS_READ = 2_500;

  private static final String BUYERS =
      "SELECT user_id, SUM(amount) AS spent FROM orders GROUP BY user_id ORDER BY spent DESC, user_id";

  interface Orders {
    @Select(
        "SELECT * FROM orders WHERE deleted = 0 AND status = #{status} ORDER BY create_time DESC, id DESC")
    List<Map<String, Object>> byStatus(int status);

    @Select(
        """
        <script>
          select o.id, o.user_id as userId, o.amount, o.create_time
          from `orders` o
          <where>
            1 = 1 and o.deleted = #{deleted}
            <if test="statuses != null">
              and o.status in
              <foreach collection="statuses" item="each" open="(" separator="," close=")">#{each}</foreach>
            </if>
            and o.create_time &gt;= #{from}
          </where>
        </script>""")
    List<Map<String, Object>> search(Map<String, Object> form);

    /** PageHelper counts around a query that has a parameter among its columns. */
    @Select(
        "SELECT id, IFNULL(amount, 0) * #{rate} AS gross FROM orders WHERE (deleted = 0 AND status = #{status})"
            + " ORDER BY create_time, id")
    List<Map<String, Object>> priced(Map<String, Object> form);

    @Select("SELECT * FROM orders WHERE 1=1 ORDER BY create_time DESC, id DESC")
    List<Map<String, Object>> all();

    @Select("SELECT * FROM buyers WHERE 1 = 1 ORDER BY spent DESC, user_id")
    List<Map<String, Object>> buyers();
  }

  @AutoClose
  private static final Deployment SHOP =
      new Deployment(
          "mybatis", eightTables("orders", "hash", "user_id", "count_by: [status, deleted]"));

  @AutoClose private static Shards shards;
  private static SqlSessionFactory sessions;

  @BeforeAll
  static void load() {
    SHOP.setMap(SHOP.map() + "listings: { buyers: { query: '" + BUYERS + "' } }\n");
    shards = SHOP.shards();
    try (Twin twin = SHOP.serve().twin()) {
      twin.create(
          "orders",
          "id BIGINT PRIMARY KEY, user_id INT NOT NULL, status TINYINT NOT NULL, deleted TINYINT(1) NOT NULL,"
              + " amount DECIMAL(8, 2) NOT NULL, create_time DATETIME NOT NULL, KEY (create_time)");
      twin.fill(
          "orders",
          ROWS,
          i ->
              "%d, %d, %d, %s, %d.50, '2024-01-01' + INTERVAL %d SECOND"
                  .formatted(i, i % 6007, i % 2, i / 2 % 10 == 0, i % 89, i / 3 * 90));
      twin.gateway().run("REFRESH LISTING buyers");
      twin.oracle().run("CREATE TABLE buyers AS " + BUYERS);
    }
    shards.awaitFolding();

    Properties dialect = new Properties();
    dialect.setProperty("helperDialect", "mysql");
    PageInterceptor pager = new PageInterceptor();
    pager.setProperties(dialect);
    Configuration configuration =
        new Configuration(
            new Environment("test", new JdbcTransactionFactory(), new UnpooledDataSource()));
    configuration.setLocalCacheScope(LocalCacheScope.STATEMENT);
    configuration.addInterceptor(pager);
    configuration.addMapper(Orders.class);
    sessions = new SqlSessionFactoryBuilder().build(configuration);
  }

  @Test
  void onlyATruismIsNoFilter() {
    try (Twin twin = SHOP.twin()) {
      for (String filter :
          List.of(
              "1 = 2",
              "1 = 1 AND 0",
              "(1) AND (TRUE AND 2 = 2)",
              "1 = 1 = 0",
              "NOT 1 = 1",
              "1 = 1 OR user_id = 5",
              "user_id = 5 OR 1",
              "user_id BETWEEN 0 AND 1",
              "user_id BETWEEN 1 AND 1 = 1 AND 1",
              "1 AND user_id = 5 AND TRUE")) {
        twin.agree(
            "SELECT count(0) FROM orders WHERE " + filter,
            "SELECT count(0) FROM orders WHERE status = 1 AND (" + filter + ")",
            "SELECT count(0) FROM buyers WHERE " + filter,
            "SELECT * FROM buyers WHERE " + filter + " ORDER BY spent DESC, user_id LIMIT 1, 3");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"false, true", "false, false", "true, true", "true, false"})
  void aPageWithItsTotalReadsFewRowsAtAnyDepth(boolean serverPrepared, boolean autocommit)
      throws SQLException {
    Map<String, Object> form =
        Map.of(
            "deleted",
            false,
            "status",
            "1",
            "statuses",
            List.of(1, 5),
            "rate",
            2,
            "from",
            LocalDateTime.parse("2024-01-01T02:30:00"));
    try (Twin twin = SHOP.twin("useServerPrepStmts=" + serverPrepared)) {
      twin.gateway().jdbc().setAutoCommit(autocommit);
      SqlSession gateway = sessions.openSession(twin.gateway().jdbc());
      SqlSession oracle = sessions.openSession(twin.oracle().jdbc());
      Map<String, Consumer<Orders>> lists =
          Map.of(
              "byStatus",
              orders -> orders.byStatus(1),
              "all",
              Orders::all,
              "priced",
              orders -> orders.priced(form),
              "search",
              orders -> {
                PageHelper.orderBy("o.create_time desc, o.id desc");
                orders.search(form);
              });
      for (int number : List.of(1, 2, 600, 1_070)) {
        lists.forEach((name, list) -> assertFast(name, list, number, gateway, oracle));
      }
      assertThat(page(gateway, 1, orders -> orders.byStatus(1)).getTotal()).isEqualTo(MATCHING);
      assertFast("buyers", Orders::buyers, 290, gateway, oracle);
    }
  }

  private static void assertFast(
      String name, Consumer<Orders> list, int number, SqlSession gateway, SqlSession oracle) {
    Page<Object> expected = page(oracle, number, list);
    long before = shards.rowsRead();
    Page<Object> page = page(gateway, number, list);
    long read = shards.rowsRead() - before;

    assertThat(page.getTotal()).as("total of %s", name).isEqualTo(expected.getTotal());
    assertThat(page)
        .as("page %d of %s", number, name)
        .hasSize(PAGE_SIZE)
        .containsExactlyElementsOf(expected);
    assertThat(read).as("rows read for page %d of %s", number, name).isLessThan(MOST_ROWS_READ);
  }

  private static Page<Object> page(SqlSession session, int number, Consumer<Orders> list) {
    return PageHelper.startPage(number, PAGE_SIZE)
        .doSelectPage(() -> list.accept(session.getMapper(Orders.class)));
  }
}

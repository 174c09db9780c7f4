<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.quire</groupId>
    <artifactId>quire</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>control-plane</artifactId>

  <dependencies>
    <dependency>
      <groupId>io.quire</groupId>
      <artifactId>shard-router</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>

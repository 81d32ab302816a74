package com.example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

@SpringBootApplication
public class Main {
  public static void main(String[] arguments) throws Exception {
    SpringApplication.run(Main.class, arguments);
  }
}

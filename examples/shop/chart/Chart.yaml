apiVersion: v2
name: shop
description: A web server to try scenario files on. Its image is on every node of the kind clusters that chaos makes.
version: 1.0.0

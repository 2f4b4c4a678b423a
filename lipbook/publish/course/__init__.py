"""Running a course: editions for teachers and students, checking answers, and nbgrader.

`editions` writes a folder, with the `wheel` that lets it stand alone. `handout` chooses what
students get, from the files that `mentions` and `opened` find. `marking` makes nbgrader's
assignments. `checking` judges a student's notebook, by `running` the cells that `plans` picks.
"""
